// Overloads, conversions, dispatch and exceptions.

TEST_CASE("overloads") {
    Object calls = getClass("zoo::Calls").create();
    Object square = getClass("zoo::Square").create();
    // Twice, since the second call is a cached one.
    for (int round = 0; round < 2; ++round) {
        CHECK(text(calls.call("pick", 1)) == "int");
        CHECK(text(calls.call("pick", short{1})) == "int");
        CHECK(text(calls.call("pick", 5000000000)) == "int64");
        CHECK(text(calls.call("pick", 1.5f)) == "double");
        CHECK(text(calls.call("pick", zoo::green)) == "int");
        CHECK(text(calls.call("pick", "a")) == "chars");
        CHECK(text(calls.call("pick", std::string("a"))) == "string");
        CHECK(text(calls.call("pick", square)) == "square");
        CHECK(text(calls.call("pick", Ref(square).asConst())) == "shape");
        CHECK(number(calls.call("access")) == 1 && number(Ref(calls).asConst().call("access")) == 2);
        CHECK(number(calls.call("narrow", 7)) == 7);
        FAILS(calls.call("narrow", 70000), METART_RANGE, "70000 does not fit in `short`");
    }
    FAILS(calls.call("pick", 'c'), METART_UNAVAILABLE, "deleted");
    FAILS(calls.call("tie", 1), METART_MISMATCH, "ambiguous");
    FAILS(calls.call("narrow", "7"), METART_MISMATCH, "zoo::Calls::narrow(short value)");
    FAILS(calls.call("narrow"), METART_MISMATCH, "it takes 1 argument");
    FAILS(calls.call("narow", 1), METART_NOT_FOUND, "did you mean `narrow`");
    FAILS(Ref(calls).asConst().call("change"), METART_CONST, "const");

    CHECK(number(getFunction("zoo::third")(7)) == 2 && getFunction("zoo::third")(7.5).as<double>() == 2.5);
    CHECK(number(calls.call("width", 'c')) == 1 && number(calls.call("width<long>", 'c')) == 8);

    zoo::Calls mine;
    Method category = getClass("zoo::Calls").method("category");
    CHECK(number(category.invoke(mine)) == 1 && number(category.invoke(&mine)) == 1);
    CHECK(number(category.invoke(std::move(mine))) == 2);
    FAILS(category.invoke(static_cast<zoo::Calls*>(nullptr)), METART_NULL, "null");
    FAILS(category.invoke(square), METART_MISMATCH, "is not a `zoo::Calls`");
}

TEST_CASE("conversions") {
    Object calls = getClass("zoo::Calls").create();
    CHECK(calls.call("single", 0.5).as<float>() == 0.5f);
    FAILS(calls.call("single", 0.1), METART_RANGE, "pass a `float`");
    FAILS(calls.call("narrow", 2.5), METART_RANGE, "2.5");
    CHECK(number(calls.call("paint", 2)) == 2 && number(calls.call("paint", getEnumerator("zoo::green"))) == 1);
    FAILS(calls.call("paint", 77), METART_RANGE, "77 is no value of the enum");
    FAILS(calls.call("paint", zoo::Mode::on), METART_MISMATCH, "zoo::Mode");
    CHECK(calls.call("toggle", zoo::Mode::on).as<zoo::Mode>() == zoo::Mode::off);
    FAILS(getFunction("zoo::twice")(200).as<signed char>(), METART_RANGE, "does not fit");

    CHECK(text(calls.call("join")) == "2-2" && text(calls.call("join", 3)) == "3-2");
    CHECK(text(calls.call("join", 3, "+")) == "3+2" && text(calls.call("join", 3, "+", zoo::red)) == "3+0");
    CHECK(calls.call("twice", 4).as<double>() == 8);
    FAILS(calls.call("twice", std::string("explicit")), METART_MISMATCH, "does not convert");
    CHECK(calls.call("half", zoo::Metres(3)).as<double>() == 1.5);
    CHECK(calls.call("sum", list(1, 2)).as<float>() == 3);
    CHECK(number(calls.call("total", list(1, 2, 3), 3)) == 6);
    CHECK(number(calls.call("measure", "four")) == 4 && number(calls.call("measure", std::string("a\0b", 3))) == 3);
    CHECK(number(calls.call("wide", "caf\xc3\xa9")) == 4);
    CHECK(number(calls.call("apply", +[](int value) { return value + 1; }, 1)) == 2);
    CHECK(number(calls.call("operator[]", 4)) == 8);
    Object vec = getClass("zoo::Vec").create(1, 2);
    CHECK(vec.call("operator+", vec).as<zoo::Vec>().y == 4);
}

// From the second round on, the header converts these by itself.
TEST_CASE("repeated conversions") {
    Object calls = getClass("zoo::Calls").create(), both = getClass("zoo::Both").create();
    zoo::Both mine, *none = nullptr, *some = &mine;
    zoo::Diamond diamond;
    for (int round = 0; round < 3; ++round) {
        const char* word = round == 1 ? "a text that is too long for a small string" : "four";
        CHECK(calls.call("single", round).as<float>() == round && calls.call("half", -3L).as<double>() == -1.5);
        FAILS(calls.call("single", 16777217), METART_RANGE, "16777217");
        CHECK(number(calls.call("narrow", -round)) == -round && number(calls.call("narrow", 1ul)) == 1);
        FAILS(calls.call("narrow", ~0ul), METART_RANGE, "does not fit");
        CHECK(number(calls.call("letters", "four")) == 5 && calls.call("letters", word, 0).as<std::size_t>() == std::strlen(word));
        FAILS(calls.call("letters", word, -1), METART_RANGE, "-1");
        FAILS(calls.call("letters", static_cast<const char*>(nullptr)), METART_NULL, "null");
        CHECK(number(calls.call("secondOf", both)) == 2 && number(calls.call("secondIn", both)) == 2);
        CHECK(number(calls.call("secondOf", some)) == 2 && number(calls.call("secondOf", none)) == -1);
        CHECK(number(calls.call("secondOf", &mine)) == 2 && number(calls.call("secondOf", +none)) == -1);
        CHECK(number(calls.call("rootOf", &diamond)) == 10 && number(calls.call("paint", zoo::blue)) == 2);
        CHECK(calls.call("borrowed").call("area").as<double>() == 4 && number(calls.call("narrow", zoo::Counter())) == 6);
    }
}

TEST_CASE("lengths") {
    Object calls = getClass("zoo::Calls").create();
    const metart_arg bytes = metart_string({"a\0b", 3});
    for (int round = 0; round < 2; ++round) {
        CHECK(text(calls.call("cut", bytes, 3)) == std::string("a\0b", 3));
        FAILS(calls.call("cut", bytes, 400), METART_RANGE, "the length 400 is more than the 3 that argument 1 holds");
        FAILS(calls.call("total", list(1, 2, 3), 4), METART_RANGE, "more than the 3");
        FAILS(calls.call("total", std::vector<int>{1, 2}, 3), METART_RANGE, "more than the 2");
        CHECK(number(calls.call("weigh", metart_string({"ab", 2}))) == 2 && number(calls.call("weigh", bytes)) == 3);
        CHECK(number(calls.call("draw", std::string("hi"), 24)) == 24);
    }
}

TEST_CASE("references") {
    Object calls = getClass("zoo::Calls").create();
    int quotient = 0, rest = 0;
    calls.call("divide", 7, 2, quotient, &rest);
    CHECK(quotient == 3 && rest == 1);
    FAILS(calls.call("divide", 7, 2, 0, &rest), METART_MISMATCH, "pass a variable");
    long wrongType = 0;
    FAILS(calls.call("divide", 7, 2, wrongType, &rest), METART_MISMATCH, "argument 3");
    zoo::Shape* found = nullptr;
    calls.call("find", found);
    CHECK(found && found->area() == 4);

    calls.call("counter").as<int&>() = 6;
    CHECK(number(calls.get("counter_")) == 6);
    CHECK(number(calls.call("larger", 1, 2L)) == 2);
    const Value same = calls.call("same", "a text that is too long for a small string");
    CHECK(text(same) == "a text that is too long for a small string");
    const Object slice = getClass("zoo::Slice").create("a text that only a temporary string holds");
    CHECK(text(slice.call("str")) == "a text that only a temporary string holds");

    std::string word = "kept";
    CHECK(text(calls.call("consume", word)) == "kept!" && word == "kept");
    Object token = calls.call("mint", 5);
    FAILS(calls.call("spend", token), METART_UNAVAILABLE, "move it");
    CHECK(number(calls.call("spend", std::move(token))) == 5);
    CHECK(*calls.call("mint", 6).as<zoo::Token>().value == 6);

    CHECK(calls.call("areaOf", calls.call("borrowed")).as<double>() == 4);
    CHECK(calls.call("areaOf", nullptr).as<double>() == -1);
    CHECK(calls.call("nothing").isNull() && !calls.call("nothing").as<zoo::Square*>());
    FAILS(calls.call("nothing").call("area"), METART_NULL, "null");
    FAILS(calls.call("constant").call("scaled"), METART_CONST, "const");
    FAILS(calls.call("constant").as<zoo::Shape*>(), METART_CONST, "const");
}

TEST_CASE("dispatch") {
    const Klass shape = getClass("zoo::Shape"), square = getClass("zoo::Square");
    Object object = square.create(3);
    for (int round = 0; round < 2; ++round) {
        CHECK(text(shape.method("kind").invoke(object)) == "square");
        CHECK(text(shape.method("plain").invoke(object)) == "shape" && text(object.call("plain")) == "square");
        CHECK(text(shape.method("family").invoke(object)) == "shapes" && text(square.method("family")()) == "squares");
        CHECK(text(object.call("Shape::kind")) == "shape" && text(object.call("zoo::Shape::kind")) == "shape");
        CHECK(number(shape.method("scaled").invoke(object)) == 20);
    }
    FAILS(object.call("Shape::area"), METART_UNAVAILABLE, "pure");
    FAILS(object.call("hidden", 1), METART_MISMATCH, "hidden(const char");
    CHECK(number(object.call("Shape::hidden", 1)) == 1);
    CHECK(number(object.get("id")) == 2 && number(object.get("Shape::id")) == 1);
    CHECK(number(shape.field("id").get(object)) == 1);

    Object diamond = getClass("zoo::Diamond").create();
    for (int round = 0; round < 2; ++round)
        CHECK(number(diamond.call("rootValue")) == 10 && number(diamond.call("rightValue")) == 30);
    FAILS(diamond.call("side"), METART_MISMATCH, "zoo::Right::side");
    CHECK(number(diamond.call("Right::side")) == 1);
    CHECK(number(getClass("zoo::Calls").create().call("rightOf", diamond)) == 30);

    struct Mine : zoo::Root, zoo::Listener {
        int heard() override { return 42; }
    } mine;
    struct Only : zoo::Listener {
        int heard() override { return 43; }
    } only;
    CHECK(number(getFunction("zoo::notify")(static_cast<zoo::Listener*>(&mine))) == 42);
    CHECK(number(getFunction("zoo::notify")(&only)) == 43 && ref(only).klass().name() == "zoo::Listener");
}

TEST_CASE("exceptions") {
    Object calls = getClass("zoo::Calls").create();
    for (int round = 0; round < 2; ++round) {
        try {
            calls.call("fail", 1);
            CHECK(false);
        } catch (const Error& error) {
            CHECK(error.exceptionType() == "zoo::Failure" && error.exceptionWhat() == "it broke");
        }
        FAILS(calls.call("failOddly"), METART_EXCEPTION, "threw int");
    }
    CHECK(number(calls.get("counter_")) == 0);
}

TEST_CASE("unchecked calls") {
    const Klass klass = getClass("zoo::Calls");
    Object calls = klass.create(), square = getClass("zoo::Square").create(3), diamond = getClass("zoo::Diamond").create();
    CHECK(klass.method("pick").bind<std::string(double)>()(calls.address(), 1) == "double");
    CHECK(klass.method("consume").bind<std::string(std::string)>()(calls.address(), "a") == "a!");
    CHECK(klass.method("counter").bind<int&()>()(calls.address()) == 0);
    CHECK(square.klass().method("area").bind<double()>()(square.address()) == 9);
    CHECK(square.klass().method("Shape::kind").bind<std::string()>()(square.address()) == "shape");
    CHECK(diamond.klass().method("rightValue").bind<int()>()(diamond.address()) == 30);
    CHECK(diamond.klass().method("rootValue").bind<int()>()(diamond.address()) == 10);
    CHECK(getFunction("zoo::twice").bind<int(int)>()(nullptr, 4) == 8);
    FAILS(klass.method("narrow").bind<int(int)>(), METART_MISMATCH, "narrow(short value)");
    FAILS(klass.method("fail").bind<int(int)>()(calls.address(), 1), METART_EXCEPTION, "it broke");

    short argument = 12;
    int result = 0;
    void* argv[] = {&argument};
    klass.method("narrow").invoke(calls.address(), argv, &result);
    CHECK(result == 12);
    FAILS(klass.method("pick").invoke(calls.address(), argv, &result), METART_MISMATCH, "one of the overloads");
}
