// Classes that can be saved only with a rule in class.cfg, or with a codec.

TEST_CASE("each rule lets its field be saved") {
    Settled settled;
    fill(settled);
    const auto copy = copyOf(settled);
    CHECK(copy->matrix[5] == 6 && std::strcmp(copy->name, "name") == 0 && *copy->count == 8 && copy->owned[1] == 5);
    CHECK(copy->end == copy->begin + 2 && copy->limit == copy->begin + 5 && copy->current == copy->begin + 1);
    CHECK(copy->words[1] == settled.words[1] && copy->words[2].empty() && copy->wordRoom == 3);
    CHECK(static_cast<Point*>(copy->user)->y == 7 && reinterpret_cast<Point*>(copy->room)->y == 9);
    CHECK(copy->data == copy->small && copy->data[2] == 9 && std::strcmp(copy->argv[0], "-v") == 0);
    CHECK(copy->seconds == 1.5 && !copy->cache && copy->hits == -1);
    copy->begin[4] = {}, copy->seconds = 9;
    CHECK(ustream::equal(settled, *copy));

    settled.data = static_cast<short*>(std::calloc(9, sizeof(short))), settled.size = 9;
    const auto grown = copyOf(settled);
    CHECK(grown->data != grown->small && grown->data[8] == 0);
    settled.rows = -1;
    REFUSED(settled, "Settled::matrix", "negative");
}

TEST_CASE("a copy has the capacity that its fields claim") {
    const auto copy = copyOf(Growing{new int[100]{7}, 1, 100});
    copy->items[99] = 1;
    CHECK(copy->items[0] == 7 && copy->allocated == 100);
}

TEST_CASE("a rule names the class that is not polymorphic") {
    Plain plain{1};
    Extended extended{{2}, 3};
    const auto copy = copyOf(Exact{&plain, &extended});
    CHECK(copy->plain->value == 1 && static_cast<Extended*>(copy->extended)->more == 3);
    delete copy->plain, delete static_cast<Extended*>(copy->extended);
}

TEST_CASE("a tag names the member of a union") {
    Tagged tagged;
    CHECK(copyOf(tagged)->kind == Tagged::none);
    tagged.kind = Tagged::number, tagged.asNumber = 5;
    CHECK(copyOf(tagged)->asNumber == 5);
    tagged.kind = Tagged::point, tagged.asPoint = new Point{1, 2};
    CHECK(copyOf(tagged)->asPoint->y == 2);
}

TEST_CASE("a skipped field gets what the constructor gives it") {
    {
        Pimpl pimpl;
        pimpl.values = {7};
        const auto copy = copyOf(pimpl);
        CHECK(copy->detail && copy->detail != pimpl.detail && copy->values == pimpl.values && Detail::live == 2);
        FAILS(copyOf(Tangled()), METART_UNAVAILABLE, "Tangled::detail", "engine", "after_load");
        Mended mended;
        mended.engine->power = 9;
        const auto whole = copyOf(mended);
        CHECK(whole->detail && whole->engine->power == 9);
        mended.engine->power = -1;
        FAILS(copyOf(mended), METART_EXCEPTION, "after_load", "no power");
    }
    CHECK(Detail::live == 0);
}

TEST_CASE("a codec stores a class through its stand in") {
    Vault vault;
    fill(vault);
    const auto copy = copyOf(vault);
    CHECK(copy->secret == &copy->secrets[1] && copy->secret->text() == "second" && copy->sorted.begin()->text() == "a");
    CHECK(copyOf(Secret("root"))->text() == "root");
    vault.sorted.emplace("unloadable");
    FAILS(copyOf(vault), METART_EXCEPTION, "codec", "nor this one");
    vault.sorted.emplace("unsaveable");
    REFUSED(vault, "sorted[3]", "not this one");
}
