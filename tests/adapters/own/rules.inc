// Rules that are C++ expressions.

TEST_CASE("a length is an expression over private fields, or a call") {
    const auto copy = copyOf(rules::Sparse(20));
    CHECK(copy->start(20) == 7 && copy->rows() == 2);
}

TEST_CASE("a library's own functions allocate and free") {
    {
        rules::Big big;
        const auto copy = copyOf(big);
        copy->limb(3) = 1;
        CHECK(copy->limb(1) == 6 && rules::liveBlocks == 2);

        rules::Pool pool;
        pool.first = new (rules::take(sizeof(rules::Pooled))) rules::Pooled{{1, 2, 3, 4}};
        const auto other = copyOf(pool);
        CHECK(other->first->values[3] == 4 && rules::liveBlocks == 4);
    }
    CHECK(rules::liveBlocks == 0);
}

TEST_CASE("a tag is a condition, or lies inside its union") {
    for (const char* text : {"short", "longer than eight"}) CHECK(copyOf(rules::Name(text))->text() == text);

    rules::Event event;
    event.data.onText = {rules::Event::text, "typed"};
    CHECK(copyOf(event)->data.onText.letters == std::string("typed"));
}

TEST_CASE("a field holds a value only under a condition") {
    rules::Lazy lazy;
    CHECK(copyOf(lazy)->extent == nullptr);

    rules::Extent extent(3, 4);
    lazy.extent = &extent;
    new (&lazy.cached) std::string(40, 'c');
    lazy.flags = 3;
    const auto copy = copyOf(lazy);
    const std::unique_ptr<rules::Extent> owned(copy->extent);
    CHECK(owned->rows() == 3 && copy->cached == lazy.cached);
}

TEST_CASE("only the live part of an inline array is saved") {
    rules::Stack stack;
    stack.push("main");
    stack.push("a frame whose name does not fit inside its string");
    stack.marks[0] = stack.frames();
    const auto copy = copyOf(stack);
    CHECK(copy->top == copy->frames() + 1 && *copy->top == *stack.top);
    CHECK(copy->marks[0] == copy->frames() && copy->marks[1] == nullptr);

    stack.depth = 5;
    FAILS(ustream::dump(stack), METART_REFUSED, "Stack::storage", "more than it has room for");
    stack.depth = 2;
}
