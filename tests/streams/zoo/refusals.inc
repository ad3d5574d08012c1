// A graph that would not come back right is refused, with the field's path and the fix.

TEST_CASE("a pointer that the header indexes is refused") {
    const auto point = std::make_unique<Point>();
    REFUSED((Indexed{point.get(), {}}), "`points`", "the header indexes it", "unsettled.h:", "[field.\"unsettled::Indexed::points\"]");
    Indexed held;
    CHECK(!copyOf(held)->points);
    held.points = &held.own;
    const auto copy = copyOf(held);
    CHECK(copy->points == &copy->own);
}

TEST_CASE("the advice counts the elements") {
    std::vector<Point> pixels(4);
    REFUSED((Image{pixels.data(), 2, 2}), "Image::px", "length = \"w * h\"", "allocator =");
}

TEST_CASE("an object too small to measure is refused") {
    Engine* engine = new Engine;
    REFUSED((Car{engine, 4}), "Car::engine_", "so small", "single = true");
    delete engine;
}

// The sanitizer tells if `free` gets what `new` made.
TEST_CASE("what the header frees comes from malloc") {
    Chain chain;
    chain.add(1), chain.add(2);
    const auto copy = copyOf(chain);
    CHECK(copy->head->next->value == 1);
}

TEST_CASE("nothing is sliced") {
    const auto extended = std::make_unique<Plain>();
    REFUSED(Slicer{extended.get()}, "Slicer::plain", "not polymorphic", "single = true", "type =");
    struct Triangle : Figure {
        int sides() const override { return 3; }
    } triangle;
    REFUSED(Gallery{&triangle}, "Gallery::figure", "Triangle", "no meta object");
    REFUSED(static_cast<Figure&>(triangle), "Triangle", "no meta object");
}

TEST_CASE("statics and functions go by name") {
    Statics statics;
    fill(statics);
    const auto copy = copyOf(statics);
    CHECK(copy->link == &nil && copy->field == &table[1].y && copy->function == twice);
    CHECK(std::strcmp(copy->literal, "a literal") == 0 && copy->literal == copyOf(statics)->literal && copy->view == "a view of one");

    static Link unknown;
    REFUSED((Statics{&unknown, nullptr, nullptr, nullptr, {}}), "Statics::link", "static");
    REFUSED((Statics{nullptr, nullptr, [](int) { return 0; }, nullptr, {}}), "Statics::function", "function");
    const std::string outside(40, 'x');
    REFUSED((Statics{nullptr, nullptr, nullptr, outside.c_str(), {}}), "Statics::literal", "string = true");
    REFUSED((Statics{nullptr, nullptr, nullptr, nullptr, outside}), "Statics::view");
}

TEST_CASE("a text set through the runtime is a literal") {
    Statics statics;
    const metart::Ref object = metart::ref(statics);
    object.klass().field("literal").set(object, std::string("set at run time"));
    object.klass().field("view").set(object, "and so is this");
    const auto copy = copyOf(statics);
    CHECK(std::strcmp(copy->literal, "set at run time") == 0 && copy->literal == statics.literal);
    CHECK(copy->view == "and so is this");
}

template <class Set>
static void checkLoose(int line, Set set, std::initializer_list<const char*> words) {
    Loose loose;
    set(loose);
    expectError(__FILE__, line, errorOf([&] { ustream::dump(loose); }), METART_REFUSED, words);
    static_cast<void>(loose.second.release());
}

TEST_CASE("each pointer that needs a rule is refused unless it is null") {
    copyOf(Loose());
    Point point;
    const std::unique_ptr<char[]> chars(new char[5]{"text"});
    const auto number = std::make_unique<int[]>(20);
    const auto row = std::make_unique<Point*[]>(20);
    char* text = chars.get();
    checkLoose(__LINE__, [&](Loose& it) { it.text = text; }, {"Loose::text", "string = true"});
    checkLoose(__LINE__, [&](Loose& it) { it.numbers = number.get(); }, {"Loose::numbers", "length ="});
    checkLoose(__LINE__, [&](Loose& it) { it.rows = row.get(); }, {"Loose::rows", "length ="});
    checkLoose(__LINE__, [&](Loose& it) { it.anything = &it; }, {"Loose::anything", "type ="});
    checkLoose(__LINE__, [&](Loose& it) { it.array.reset(new int[2]); }, {"Loose::array", "length ="});
    checkLoose(__LINE__, [&](Loose& it) { it.file = stdout; }, {"Loose::file", "`skip`"});
    checkLoose(__LINE__, [&](Loose& it) { it.hidden = reinterpret_cast<Hidden*>(text); }, {"Loose::hidden", "codec"});
    checkLoose(__LINE__, [&](Loose& it) { it.callback = [] {}; }, {"Loose::callback", "`skip`"});
    checkLoose(__LINE__, [&](Loose& it) { it.shared.reset(&point, [](Point*) {}); }, {"Loose::shared", "deleter"});
    checkLoose(__LINE__, [&](Loose& it) { it.first.reset(new Point), it.second.reset(it.first.get()); }, {"Loose::second", "same object"});
    checkLoose(__LINE__, [&](Loose& it) { it.text = text, it.file = stdout; }, {"Loose::text", "Loose::file"});
}

TEST_CASE("two owners of one object are refused") {
    for (int count : {1, 500}) {
        Crowd crowd;
        for (int at = 0; at < count; ++at) crowd.points.emplace_back(new Point);
        crowd.points.emplace_back(crowd.points[count / 2].get());
        REFUSED(crowd.points, ("[" + std::to_string(count) + "]").c_str(), "same object");
        static_cast<void>(crowd.points.back().release());
    }
}

TEST_CASE("bytes that hold objects are refused") {
    REFUSED(Storage(), "Storage::room", "type =");
    Arena arena;
    arena.point = new (arena.bytes + 8) Point;
    REFUSED(arena, "Arena::point", "storage");
    arena.point = new (arena.bytes + 4) Point;
    REFUSED(arena, "Arena::point", "storage");
}

TEST_CASE("a union is its bytes or needs a tag") {
    Numeric numeric;
    numeric.real = 2.5;
    CHECK(copyOf(numeric)->real == 2.5);
    REFUSED(Untagged(), "Untagged::either", "tag =", "cases = { <value> = \"number\", <value> = \"point\" }");
    REFUSED(Named(), "tag = \"kind\"\n", "cases = { Empty = \"\", Number = \"numberValue\", Other = <member> }");
}

TEST_CASE("a root that the caller could not delete is refused") {
    const auto owner = std::make_unique<Parent>();
    Parent& parent = *owner;
    parent.inside.parent = &parent;
    parent.owned.reset(new Child{&parent});
    REFUSED(parent.inside, "lies inside", "unsettled::Parent");
    REFUSED(*parent.owned, "Parent::owned", "owns the root");
    const auto nest = std::make_unique<Nest>();
    fill(*nest, 1);
    REFUSED(nest->children[0], "lies inside");
    CHECK(ustream::equal(parent.inside, parent.inside));
    FAILS(ustream::dump(static_cast<Point*>(nullptr)), METART_NULL, "null");
    FAILS(ustream::dump(std::vector<Car>()), METART_NOT_FOUND, "--instantiate");
}
