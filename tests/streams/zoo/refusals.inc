// What would not come back right is refused, with its path and the cure.

TEST(a_pointer_with_a_sign_of_an_array_is_refused) {
    Point points[2];
    REFUSED((Indexed{points, {}}), "`points`", "array", "unsettled.h:", "[field.\"unsettled::Indexed::points\"]", "length =", "single = true");
    Indexed held;
    CHECK(!copyOf(held)->points);
    held.points = &held.own;
    const auto copy = copyOf(held);
    CHECK(copy->points == &copy->own);
}

TEST(a_pointer_with_no_sign_is_refused) {
    std::vector<Point> pixels(4);
    REFUSED((Image{pixels.data(), 2, 2}), "Image::px", "length =", "allocator =", "codec");
}

TEST(a_plural_name_is_a_sign_of_an_array) {
    Quad children[4];
    REFUSED((Quad{children, nullptr}), "Quad::children", "plural");
    Twig twig;
    Options options;
    const auto copy = copyOf(Twig{&twig, nullptr, &options});
    CHECK(copy->children && copy->options);
    delete copy->children, delete copy->options;
}

// The sanitizer tells if `free` gets what `new` made.
TEST(what_the_header_frees_comes_from_malloc) {
    Chain chain;
    chain.add(1), chain.add(2);
    chain.engine = static_cast<Engine*>(std::malloc(sizeof(Engine)));
    chain.engine->power = 3;
    const auto copy = copyOf(chain);
    CHECK(copy->head->next->value == 1 && copy->engine->power == 3);
}

TEST(nothing_is_sliced) {
    Extended extended;
    REFUSED(Slicer{&extended}, "Slicer::plain", "not polymorphic", "single = true", "type =");
    struct Triangle : Figure {
        int sides() const override { return 3; }
    } triangle;
    REFUSED(Gallery{&triangle}, "Gallery::figure", "Triangle", "no meta object");
    REFUSED(static_cast<Figure&>(triangle), "Triangle", "no meta object");
}

TEST(statics_and_functions_go_by_name) {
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

TEST(a_text_set_through_the_runtime_is_a_literal) {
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
    check::expect(__FILE__, line, check::errorOf([&] { ustream::dump(loose); }), METART_REFUSED, words);
    static_cast<void>(loose.second.release());
}

TEST(each_open_pointer_is_refused_unless_it_is_null) {
    copyOf(Loose());
    char text[] = "text";
    int number = 0;
    Point point, *row = &point;
    checkLoose(__LINE__, [&](Loose& it) { it.text = text; }, {"Loose::text", "string = true"});
    checkLoose(__LINE__, [&](Loose& it) { it.numbers = &number; }, {"Loose::numbers", "length ="});
    checkLoose(__LINE__, [&](Loose& it) { it.rows = &row; }, {"Loose::rows", "length ="});
    checkLoose(__LINE__, [&](Loose& it) { it.anything = &it; }, {"Loose::anything", "type ="});
    checkLoose(__LINE__, [&](Loose& it) { it.array.reset(new int[2]); }, {"Loose::array", "length ="});
    checkLoose(__LINE__, [&](Loose& it) { it.file = stdout; }, {"Loose::file", "skip = true"});
    checkLoose(__LINE__, [&](Loose& it) { it.hidden = reinterpret_cast<Hidden*>(text); }, {"Loose::hidden", "codec"});
    checkLoose(__LINE__, [&](Loose& it) { it.callback = [] {}; }, {"Loose::callback", "skip = true"});
    checkLoose(__LINE__, [&](Loose& it) { it.shared.reset(&point, [](Point*) {}); }, {"Loose::shared", "deleter"});
    checkLoose(__LINE__, [&](Loose& it) { it.first.reset(new Point), it.second.reset(it.first.get()); }, {"Loose::second", "same object"});
    checkLoose(__LINE__, [&](Loose& it) { it.text = text, it.file = stdout; }, {"Loose::text", "also refused: `unsettled::Loose::file`"});
}

TEST(two_owners_of_one_object_are_refused) {
    Crowd crowd;
    crowd.points.emplace_back(new Point);
    crowd.points.emplace_back(crowd.points[0].get());
    REFUSED(crowd.points, "[1]", "same object");
    static_cast<void>(crowd.points[1].release());
}

TEST(bytes_that_hold_objects_are_refused) {
    REFUSED(Storage(), "Storage::room", "type =");
    Arena arena;
    arena.point = new (arena.bytes + 8) Point;
    REFUSED(arena, "Arena::point", "storage");
    arena.point = new (arena.bytes + 4) Point;
    REFUSED(arena, "Arena::point", "storage");
}

TEST(a_union_is_its_bytes_or_needs_a_tag) {
    Numeric numeric;
    numeric.real = 2.5;
    CHECK(copyOf(numeric)->real == 2.5);
    REFUSED(Untagged(), "Untagged::either", "tag =", "cases = { <value> = \"number\", <value> = \"point\" }");
    REFUSED(Named(), "tag = \"kind\"\n", "cases = { Empty = \"\", Number = \"numberValue\", Other = <member> }");
}

TEST(a_root_that_the_caller_could_not_delete_is_refused) {
    Parent parent;
    parent.inside.parent = &parent;
    parent.owned.reset(new Child{&parent});
    REFUSED(parent.inside, "lies inside", "unsettled::Parent");
    REFUSED(*parent.owned, "Parent::owned", "owns the root");
    Nest nest;
    fill(nest, 1);
    REFUSED(nest.children[0], "lies inside");
    CHECK(ustream::equal(parent.inside, parent.inside));
    FAILS(ustream::dump(static_cast<Point*>(nullptr)), METART_NULL, "null");
    FAILS(ustream::dump(std::vector<Car>()), METART_NOT_FOUND, "--instantiate");
}
