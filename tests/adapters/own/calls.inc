// Adapted classes as arguments, as containers and as printed values.

TEST_CASE("a list, a text or a value converts to an adapted class") {
    const metart::Object plain = metart::getClass("own::Plain").create();
    plain.set("tally", metart::list(1, 2, 3));
    CHECK(plain.get("tally").call("sum").as<int>() == 6);
    CHECK(metart::getFunction("own::total")(metart::list(4, 5)).as<int>() == 9);
    CHECK(metart::getFunction("own::lengthOf")(std::string("a\0b", 3)).as<int>() == 3);
    CHECK(metart::getFunction("own::orZero")(7).as<int>() == 7);
    CHECK(metart::getFunction("own::orZero")(nullptr).as<int>() == 0);
}

TEST_CASE("an adapted class has elements, and prints them") {
    Plain plain;
    fill(plain);
    const metart::Ref object = metart::ref(plain);
    CHECK(object.get("words").size() == 2 && object.get("ring")[2].as<int>() == 4 && object.get("flags")[2].as<bool>());
    CHECK(object.get("table")["even"][0].as<int>() == 2 && text(object.get("text")) == std::string("a\0b", 3));
    FAILS(object.get("ring")[3], METART_INDEX, "past the end");

    const std::string printed = object.str();
    for (const char* part : {"ring = {2, 3, 4}", "flags = {true, false, true}", "[\"even\"] = {2}", "some = \"thing\"", "none = nullopt"}) {
        CHECK(has(printed, part));
    }
}
