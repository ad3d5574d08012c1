// Standard containers, through their meta objects.

TEST_CASE("containers") {
    zoo::Bag bag;
    const Ref object = ref(bag), numbers = object.field("numbers"), ages = object.field("ages");
    numbers.call("push_back", 4), numbers.call("push_back", numbers[0]), numbers[1].assign(9);
    CHECK(bag.numbers == std::vector<int>{1, 9, 3, 4, 1} && numbers.size() == 5 && number(numbers.call("size")) == 5);
    FAILS(numbers[5], METART_INDEX, "past the end");
    FAILS(numbers.asConst().call("clear"), METART_CONST, "const");
    FAILS(numbers.asConst()[0].assign(1), METART_CONST, "const");

    std::vector<std::string> words{"a text that is too long for a small string"};
    metart::ref(words).call("push_back", std::move(words[0]));
    CHECK(words.at(1) == "a text that is too long for a small string");

    ages.call("insert", "bob", 40), ages.call("operator[]", "cy").assign(50);
    CHECK(bag.ages.at("cy") == 50 && number(ages["bob"]) == 40 && text(ages.elements()[0].get("first")) == "ann");
    FAILS(ages["dee"], METART_INDEX, "no key \"dee\"");
    CHECK(number(ages.call("erase", "ann")) == 1 && !ages.call("contains", "ann").as<bool>());

    object.set("words", list("a", "b")), object.set("marks", list(3, 1, 3)), object.set("flags", list(true, false));
    object.set("places", list(list(1, list(2, 3)))), object.set("pair", list(4, 5)), object.set("row", list(6, "seven"));
    CHECK(bag.words.back() == "b" && bag.marks == std::set<int>{1, 3} && bag.flags == std::vector<bool>{true, false});
    CHECK(bag.places.at(1).y == 3 && bag.pair[1] == 5 && std::get<1>(bag.row) == "seven");
    FAILS(object.set("words", list("a", 2)), METART_MISMATCH, "item 1");
    CHECK(bag.words.size() == 2);

    object.set("nickname", "Al"), object.set("either", "text");
    CHECK(bag.nickname == "Al" && std::get<1>(bag.either) == "text" && text(object.get("nickname").call("value")) == "Al");
    object.set("nickname", nullptr), object.set("either", 5);
    CHECK(!bag.nickname && std::get<0>(bag.either) == 5);
    object.set("shape", getClass("zoo::Square").create(2));
    CHECK(bag.shape->area() == 4 && object.get("shape").call("area").as<double>() == 4);

    Object made = getClass("std::vector<int>").create(list(5, 6));
    CHECK(number(object.call("sum", made)) == 11 && number(object.call("sum", std::vector<int>{1, 2})) == 3);
    CHECK(made.klass().create(3).size() == 3 && made.klass().create(2, 7).str() == "{7, 7}");
    CHECK(text(getClass("std::string").create(3, 'x')) == "xxx" && object.get("words").klass().create(2, "a").size() == 2);
    CHECK(number(object.call("count", list(1, 2, 3))) == 3);
    CHECK(text(object.call("which", list(1))) == "numbers" && text(object.call("which", list("a"))) == "words");
    CHECK(number(object.call("orZero", 3)) == 3 && number(object.call("orZero", nullptr)) == 0);
}

TEST_CASE("a vector is indexed, walked and grown in place") {
    std::vector<int> numbers{4, 5, 6};
    std::vector<std::string> words{"a", "b"};
    const Ref ofNumbers = metart::ref(numbers), ofWords = metart::ref(words);
    CHECK(ofNumbers[2].address() == &numbers[2] && ofWords[1u].address() == &words[1] && ofNumbers[0L].as<double>() == 4);
    FAILS(ofNumbers[-1], METART_INDEX, "out of range");
    FAILS(ofNumbers[std::size_t{1} << 62], METART_INDEX, "past the end");
    const std::vector<Ref> all = ofWords.asConst().elements();
    CHECK(all.size() == 2 && all[1].address() == &words[1] && all[1].isConst());

    numbers.reserve(8), words.reserve(8);
    const std::string tooLong(40, 'x');
    std::string kept = tooLong, moved = tooLong;
    ofNumbers.call("push_back", 7), ofNumbers.call("push_back", ofNumbers[0]), ofNumbers.call("push_back", 8.0);
    ofWords.call("push_back", "a literal that is too long to lie in the string"), ofWords.call("pop_back");
    ofWords.call("push_back", "c"), ofWords.call("push_back", kept), ofWords.call("push_back", std::move(moved));
    CHECK(numbers == std::vector<int>{4, 5, 6, 7, 4, 8} && ofNumbers.size() == 6);
    CHECK(words == std::vector<std::string>{"a", "b", "c", tooLong, tooLong} && kept == tooLong);
    FAILS(ofWords.call("push_back", static_cast<const char*>(nullptr)), METART_NULL, "null");
    FAILS(ofNumbers.asConst().call("push_back", 1), METART_CONST, "const");

    while (ofWords.size() > 0) ofWords.call("pop_back");
    CHECK(words.empty() && ofWords.elements().empty());
    FAILS(ofWords.call("pop_back"), METART_INDEX, "empty");
    FAILS(ofWords[0], METART_INDEX, "past the end");
}
