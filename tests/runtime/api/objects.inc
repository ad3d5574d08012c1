// Lifetimes, casts and fields.

TEST_CASE("lifetimes") {
    const Klass square = getClass("zoo::Square");
    {
        Object first = square.create(2), copy = first.copy(), moved = std::move(first);
        CHECK(zoo::alive == 2 && !first && copy.call("area").as<double>() == 4);
        FAILS(first.call("area"), METART_NULL, "moved from");
        alignas(zoo::Square) char storage[sizeof(zoo::Square)];
        Object placed = square.createAt(storage, sizeof storage, 5);
        CHECK(zoo::alive == 3 && placed.address() == storage);
        FAILS(square.createAt(storage, 1), METART_RANGE, "bytes");
    }
    CHECK(zoo::alive == 0);
    CHECK(getClass("zoo::Aligned").create().call("isAligned").as<bool>());
    FAILS(getClass("zoo::Shape").create(), METART_UNAVAILABLE, "zoo::Shape::area() const");

    Object buffer = getClass("zoo::Buffer").create(), calls = getClass("zoo::Calls").create();
    FAILS(buffer.copy(), METART_UNAVAILABLE, "Buffer::data");
    FAILS(buffer.klass().create(buffer), METART_UNAVAILABLE, "Buffer::data");
    FAILS(buffer.assign(buffer), METART_UNAVAILABLE, "Buffer::data");
    FAILS(calls.call("share", buffer), METART_UNAVAILABLE, "Buffer::data");
    Object token = getClass("zoo::Token").create(1);
    FAILS(token.copy(), METART_UNAVAILABLE, "cannot be copied");
    CHECK(*token.move().as<zoo::Token&>().value == 1 && token.get("value").isNull());
}

TEST_CASE("ownership") {
    const Klass square = getClass("zoo::Square");
    Object calls = getClass("zoo::Calls").create();
    const int before = zoo::alive;
    {
        Object made = calls.call("make");
        CHECK(made.klass() == square && zoo::alive == before + 1);
        FAILS(Object(calls.call("borrowed")), METART_MISMATCH, "borrowed");
        FAILS(Ref(calls.call("make")), METART_MISMATCH, "destroyed");
        FAILS(calls.call("take", made), METART_MISMATCH, "move it");
        calls.call("take", std::move(made));
        CHECK(!made && zoo::alive == before);
    }
    calls.call("take", square.create().release());
    CHECK(calls.call("own", square.create(2)).as<double>() == 4);
    CHECK(calls.call("own", std::unique_ptr<zoo::Shape>(new zoo::Square(3))).as<double>() == 9);
    CHECK(zoo::alive == before);
    CHECK(number(calls.call("hold", square.create(2))) == 2 && calls.get("kept").call("area").as<double>() == 4);
    calls.set("kept", nullptr);
    CHECK(zoo::alive == before);
}

TEST_CASE("casts") {
    zoo::Diamond diamond;
    const Ref viaRight = ref(static_cast<zoo::Right&>(diamond));
    CHECK(viaRight.klass().name() == "zoo::Diamond" && viaRight.address() == &diamond);
    CHECK(viaRight.isA(getClass("zoo::Root")) && !viaRight.isA(getClass("zoo::Shape")));
    const Ref root = viaRight.cast(getClass("zoo::Root"));
    CHECK(root.address() == static_cast<zoo::Root*>(&diamond));
    CHECK(root.cast(getClass("zoo::Right")).cast(getClass("zoo::Left")).address() == static_cast<zoo::Left*>(&diamond));
    CHECK(root.as<zoo::Right*>() == &diamond);
    FAILS(root.cast(getClass("zoo::Shape")), METART_MISMATCH, "is not a `zoo::Shape`");
    struct Unknown {} unknown;
    FAILS(ref(unknown), METART_NOT_FOUND, "no module describes");
}

TEST_CASE("fields") {
    int target = 1;
    zoo::Fields fields(target);
    const Klass klass = getClass<zoo::Fields>();
    const Ref object = ref(fields), constant = ref(std::as_const(fields));
    object.set("small", 7), object.set("negative", -16);
    CHECK(fields.small == 7 && fields.negative == -16 && number(object.get("negative")) == -16);
    FAILS(object.set("small", 8), METART_RANGE, "3 bits");
    klass.field("color").set(fields, zoo::blue);
    CHECK(klass.field("color").get(&fields).as<zoo::Color>() == zoo::blue);
    FAILS(object.set("color", 77), METART_RANGE, "77");
    FAILS(klass.field("fixed").set(fields, 1), METART_CONST, "const");
    FAILS(klass.field("whole").set(constant, 1), METART_CONST, "const");
    constant.set("cache", 3), object.set("target", 8), object.set("real", 2);
    CHECK(fields.cache == 3 && target == 8 && fields.real == 2);

    object.set("secret_", "told");
    CHECK(fields.secret() == "told" && text(object.get("secret_")) == "told");
    object.set("code", "xyz");
    CHECK(text(object.get("code")) == "xyz" && text(object.get("label")) == "none");
    FAILS(object.set("code", "wxyz"), METART_RANGE, "does not fit");
    object.set("numbers", list(7, 8));
    CHECK(fields.numbers[1] == 8 && fields.numbers[2] == 0 && number(object.get("numbers")[0]) == 7);
    object.field("position").set("y", 5);
    CHECK(fields.position.y == 5);
    Object square = getClass("zoo::Square").create(2);
    object.set("shape", square);
    CHECK(fields.shape->area() == 4 && object.get("shape").klass() == square.klass());

    klass.field("instances").set(6);
    CHECK(zoo::Fields::instances == 6 && number(getVariable("zoo::Fields::limit").get()) == 9);
    CHECK(getVariable("zoo::ratio").get().as<double>() == 1.5 && number(getVariable("zoo::alive").get()) == 1);
}
