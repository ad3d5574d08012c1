#include "boost_values.h"

#include "carried.h"

using boost::property_tree::ptree;

TEST_CASE("optionals and variants") {
    Choices it;
    auto copy = carried(it);
    CHECK(!copy->number && !copy->text && !copy->twice && copy->either.which() == 0 && copy->term == Term(0));

    it.number = 0, it.text.emplace(word(1)), it.twice.emplace(), it.either = Link{word(2)};
    it.term = Sum{Sum{1, word(3)}, 2};
    it.nested = std::vector<Nested>{1, std::vector<Nested>{2, 3}};
    it.link = boost::get<Link>(&it.either), it.link->next = it.link;
    it.sum = boost::get<Sum>(&boost::get<Sum>(it.term).left);
    copy = carried(it);
    CHECK(copy->number == it.number && copy->text == it.text && copy->twice && !*copy->twice);
    CHECK(copy->term == it.term && copy->nested == it.nested);
    CHECK(copy->link == boost::get<Link>(&copy->either) && copy->link->next == copy->link && copy->link->name == word(2));
    CHECK(copy->sum == boost::get<Sum>(&boost::get<Sum>(copy->term).left));
}

TEST_CASE("a long chain of recursive wrappers") {
    Choices it;
    Term* last = &it.term;
    for (int i = 0; i < 1000; ++i) *last = Sum{i, 0}, last = &boost::get<Sum>(*last).right;
    CHECK(carried(it)->term == it.term);
}

TEST_CASE("numbers and bits") {
    for (int size : sizes) {
        Numbers it;
        for (int i = 0; i < size; ++i) it.big = it.big * 1000003 - 7, it.wide = it.wide * 11 + 1, it.bits.push_back(i % 3);
        it.medium = -(boost::multiprecision::int128_t(size) << 90);
        it.ratio = boost::multiprecision::cpp_rational(it.big, 1024);
        const auto copy = carried(it);
        CHECK(copy->big.str() == it.big.str() && copy->medium == it.medium && copy->wide == it.wide);
        CHECK(copy->ratio == it.ratio && copy->bits == it.bits);
        copy->big *= copy->big;
        CHECK(copy->big == it.big * it.big);
    }
}

TEST_CASE("an array keeps its shape, its bases and its storage order") {
    Grids it;
    it.names.reindex(std::array<int, 2>{-1, 5});
    it.names[0][6] = word(1), it.names[-1][7] = word(2);
    it.name = &it.names[0][6];
    const auto copy = carried(it);
    CHECK(copy->empty.num_elements() == 0 && copy->names == it.names && copy->names[-1][7] == word(2));
    CHECK(copy->names.storage_order() == it.names.storage_order() && copy->name == &copy->names[0][6]);
}

TEST_CASE("a property tree keeps its order, and which of equal keys is found") {
    Settings it;
    CHECK(carried(it)->tree.empty());
    it.tree.data() = std::string("a\0b", 3);
    it.tree.put("z.y", 1), it.tree.add("twin", "first"), it.tree.put("a", " spaced ");
    it.tree.push_front({"twin", ptree("second")});
    it.tree.push_back({"", ptree("unnamed")});
    const auto copy = carried(it);
    CHECK(copy->tree == it.tree && copy->tree.front().second.data() == "second");
    CHECK(copy->tree.get<std::string>("twin") == it.tree.get<std::string>("twin"));

    Section section{it.tree};
    section.current = &section.tree.get_child("z");
    REFUSED(section, "current");
}

TEST_CASE("smart pointers keep their sharing, and count only the graph's owners") {
    Owners it;
    it.parent = boost::make_shared<Person>(), it.child.reset(new Person), it.same = it.child;
    it.child->parent = it.parent, it.expired = boost::make_shared<Person>();
    const auto circle = boost::make_shared<Circle>();
    circle->radius = 2, it.shape = circle;
    it.first = it.second = new Counted;
    const auto outside = it.first;
    const std::string bytes = ustream::dump(it);
    const std::unique_ptr<Owners> copy(ustream::load<Owners>(bytes));
    CHECK(copy->same == copy->child && copy->child.use_count() == 2 && copy->child->parent.lock() == copy->parent);
    CHECK(copy->parent->shared_from_this() == copy->parent && !copy->none && copy->expired.expired());
    CHECK(dynamic_cast<Circle&>(*copy->shape).radius == 2 && copy->shape.use_count() == 1);
    CHECK(copy->first == copy->second && copy->first->use_count() == 2);
    CHECK(carried(*copy)->first->use_count() == 2);
}

TEST_CASE("an owner that a load could not make again is refused") {
    Owners it;
    it.link.reset(new Link, [](Link* link) { delete link; });
    REFUSED(it, "link", "custom deleter");
    it.parent = boost::make_shared<Person>();
    it.link = boost::shared_ptr<Link>(it.parent, &it.parent->badge);
    REFUSED(it, "link", "inside another object");
    it.link = nullptr;
    const auto numbers = boost::make_shared<std::vector<int>>(2);
    it.number = boost::shared_ptr<int>(numbers, numbers->data());
    REFUSED(it, "number", "into an array");
}
