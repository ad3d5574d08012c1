// Descriptions, and printing.

TEST_CASE("descriptions") {
    const Klass shape = getClass("zoo::Shape"), left = getClass("zoo::Left");
    CHECK(shape.size() == sizeof(zoo::Shape) && shape.isAbstract() && shape.doc() == "Anything with an area.");
    CHECK(shape.source().file == "zoo.h" && shape.module().version() == "2.4");
    CHECK(left.bases().size() == 1 && left.bases()[0].name() == "zoo::Root" && left.bases()[0].isVirtual());
    const Method area = shape.method("area");
    CHECK(area.isPure() && area.isConst() && area.result().name() == "double" && area.doc() == "In square metres.");
    const Parameter glue = getClass("zoo::Calls").method("join").parameters()[1];
    CHECK(glue.name == "glue" && glue.defaultValue == "\"-\"" && glue.type.target().name() == "std::string");

    int picks = 0;
    for (Method method : getClass("zoo::Calls").methods()) picks += method.name() == "pick" && method.callable();
    CHECK(picks == 7);
    const Field side = getClass("zoo::Square").fields().back();
    CHECK(side.name() == "side_" && side.access() == METART_PRIVATE && side.type() == getType("double"));
    CHECK(getType("zoo::Color").enumerators()[2].name == "blue" && number(getEnumerator("zoo::Mode::on")) == 1);
    CHECK(classes().size() >= 15 && enums().size() == 3 && functions().size() == 7 && variables().size() == 2);
    CHECK(!findClass("zoo::Nothing") && findClass("zoo::Vec"));
    FAILS(getClass("Square"), METART_NOT_FOUND, "did you mean `zoo::Square`");
}

TEST_CASE("printing") {
    zoo::Node first, second;
    int samples[] = {1234};
    first.next = &second, second.next = &first, second.value = 2;
    CHECK(ref(first).str() == R"(zoo::Node {
  value = 0,
  access = readable | hidden,
  next = &zoo::Node {
    value = 2,
    access = readable | hidden,
    next = &<cycle: zoo::Node>,
    user = nullptr,
    samples = nullptr
  },
  user = nullptr,
  samples = nullptr
})");
    first.user = &second, first.samples = samples, first.next = reinterpret_cast<zoo::Node*>(4096);
    const std::string unfollowed = ref(first).str();
    CHECK(has(unfollowed, "user = (void*)0x") && has(unfollowed, "samples = (int*)0x"));
    CHECK(has(unfollowed, "next = (zoo::Node*)0x1000"));

    std::vector<zoo::Node> chain(100000);
    for (std::size_t at = 1; at < chain.size(); ++at) chain[at - 1].next = &chain[at];
    zoo::Bag bag;
    bag.numbers.resize(1000000);
    CHECK(ref(chain[0]).str().size() < 4000 && has(ref(bag).str(), "... 999950 more"));
    CHECK(ref(bag).field("ages").str() == R"({["ann"] = 30})" && ref(bag).field("nickname").str() == "nullopt");
    CHECK(getClass("zoo::Tagged").create().str() == "zoo::Tagged {kind = 1, share = 0.5}");
    CHECK(getClass("zoo::Square").create().str() == "zoo::Square {zoo::Shape::id = 1, id = 2, side_ = 1.0}");
}
