// Hand-made classes in streams, through the adapters of class.cfg.

#include <ustream.h>

#include "holders.h"
#include "testing.h"

using namespace own;

template <class T>
static std::unique_ptr<T> copyOf(const T& original) {
    const std::string bytes = ustream::dump(original);
    std::unique_ptr<T> copy(ustream::load<T>(bytes));
    CHECK(ustream::equal(original, *copy));
    return copy;
}

template <class Range>
static auto listOf(const Range& range) {
    std::vector<std::decay_t<decltype(*range.begin())>> list;
    for (const auto& element : range) list.push_back(element);
    return list;
}

static void fill(Plain& plain) {
    for (int number : {1, 2, 3, 4}) plain.ring.push_back(number), plain.tally.push_back(number);
    for (const char* word : {"", "a word that is too long to lie inside its string"}) plain.words.emplace_back(word);
    for (bool bit : {true, false, true}) plain.flags.append(bit);
    plain.table.emplace("odd", {1, 3});
    plain.table.emplace("even", {2});
    plain.table.emplace("odd", {5});
    plain.text = Text("a\0b", 3);
    plain.some.emplace("thing");
}

static void fill(Linked& linked) {
    for (int id : {1, 2, 3, 4}) linked.items.push_back(Item(id)), linked.tally.push_back(id);
    linked.chosen = &linked.items[2];
    linked.named.emplace("twin", Item(5));
    linked.items[0].next = &linked.named.emplace("twin", Item(6));
    linked.named.emplace("other", Item(7)).next = &linked.items[1];
    linked.spare.emplace(Item(8));
    linked.items[1].next = &*linked.spare;
    (*linked.spare).next = linked.chosen;
    linked.rows.push_back({10, 20});
    linked.number = &linked.rows[0][1];
    linked.counted = linked.tally.begin() + 2;
    linked.key = &linked.named.begin()->first;
}

static void fill(Owners& owners) {
    auto* circle = new Circle;
    circle->name = "round";
    owners.circle = Share<Circle>(circle);
    owners.named = owners.circle;
    owners.shape = owners.circle;
    owners.box = Box<Shape>(new Circle);
    owners.seen = new Circle;
    for (int times = 0; times < 2; ++times) owners.retained.push_back(owners.seen);
}

TEST_CASE("empty containers come back") {
    const auto copy = copyOf(Plain());
    CHECK(copy->ring.size() == 0 && copy->ring.capacity() == 3 && copy->table.size() == 0 && !copy->some);
}

TEST_CASE("each kind of container comes back with its state") {
    Plain plain;
    fill(plain);
    const auto copy = copyOf(plain);
    CHECK(copy->ring.capacity() == 3 && copy->ring.size() == 3 && copy->ring[0] == 2 && copy->ring[2] == 4);
    CHECK(listOf(copy->words) == listOf(plain.words) && copy->tally.sum() == 10);
    CHECK(copy->flags.length() == 3 && copy->flags.test(0) && !copy->flags.test(1));
    CHECK(listOf(copy->table) == listOf(plain.table) && copy->text == plain.text);
    CHECK(*copy->some == "thing" && !copy->none);

    copy->table.emplace("zero", {0});
    CHECK(!ustream::equal(plain, *copy));
}

TEST_CASE("pointers lead into and out of elements") {
    Linked linked;
    fill(linked);
    const auto copy = copyOf(linked);
    CHECK(copy->chosen == &copy->items[2] && copy->chosen->id == 4);
    CHECK(copy->items[0].next == &std::next(copy->named.find("twin"))->second && copy->items[0].next->id == 6);
    CHECK(copy->named.find("other")->second.next == &copy->items[1]);
    CHECK(copy->items[1].next == &*copy->spare && (*copy->spare).next == copy->chosen);
    CHECK(copy->number == &copy->rows[0][1] && copy->key == &copy->named.begin()->first);
    CHECK(copy->counted == copy->tally.begin() + 2 && copy->tally.sum() == 10);
}

TEST_CASE("elements need not copy, copy faithfully or move") {
    Awkward awkward;
    awkward.owners.push_back(std::make_unique<Item>(1));
    awkward.tickets.push_back(Ticket(5));
    awkward.counters.emplace_back().hits = 9;
    int& rank = awkward.ranks.emplace(awkward.owners[0].get(), 3);
    const auto copy = copyOf(awkward);
    CHECK(copy->owners[0]->id == 1 && copy->tickets[0].number == awkward.tickets[0].number);
    CHECK((*copy->counters.begin()).hits == 9 && copy->ranks.find(copy->owners[0].get())->second == 3);

    // A map whose keys are pointers is filled last, so nothing can point into it.
    awkward.rank = &rank;
    FAILS(ustream::dump(awkward), METART_REFUSED, "Awkward::rank");
}

TEST_CASE("containers nest deeper than one entry goes") {
    Tree tree;
    Tree* last = &tree;
    for (int depth = 1; depth <= 40; ++depth) {
        Tree& child = last->children.emplace_back();
        child.value = depth;
        child.parent = std::exchange(last, &child);
    }
    const auto copy = copyOf(tree);
    for (last = copy.get(); last->children.begin() != last->children.end(); last = &*last->children.begin()) {
        CHECK((*last->children.begin()).parent == last);
    }
    CHECK(last->value == 40);
}

TEST_CASE("a pointer to a container's node is refused") {
    Cursor cursor;
    cursor.words.emplace_back("first");
    cursor.at = cursor.words.begin();
    FAILS(ustream::dump(cursor), METART_REFUSED, "iterator::node", "an adapter");
}

TEST_CASE("smart pointers keep their sharing, with the counts of the copy") {
    Owners owners;
    fill(owners);
    const Share<Shape> outside = owners.shape;
    const Retain<Shape> retainedOutside = owners.seen;
    const std::unique_ptr<Owners> copy(ustream::clone(owners));
    CHECK(copy->named.get() == copy->circle.get() && copy->shape.get() == copy->circle.get());
    CHECK(copy->circle.use_count() == 3 && copy->named.get()->name == "round");
    CHECK(dynamic_cast<Circle*>(copy->box.operator->()) && !copy->empty.operator->());
    CHECK(copy->retained[0].get() == copy->seen && copy->retained[1].get() == copy->seen && copy->seen->owners == 2);

    owners.circle = {};
    FAILS(ustream::dump(owners), METART_REFUSED, "neither converts");
}

TEST_CASE("a stand-in loads a class that cannot move") {
    Bank bank;
    bank.vault.secret() = "gold";
    const auto copy = copyOf(bank);
    CHECK(copy->vault.opensWith(7) && copy->vault.secret() == "gold");

    bank.secret = &bank.vault.secret();
    FAILS(ustream::dump(bank), METART_REFUSED, "Bank::secret");
}

TEST_CASE("a base class keeps its adapter") {
    Tagged tagged;
    tagged.push_back(4);
    tagged.tag = 2;
    const auto copy = copyOf(tagged);
    CHECK(copy->sum() == 4 && copy->tag == 2);
}

TEST_CASE("a field changes between a standard class and an adapted one") {
    Standard standard{{1, 2}, {{"one", 1}}, "text", 5, std::make_shared<Circle>(), std::make_unique<Circle>()};
    standard.shared->radius = 2;
    Adapted adapted;
    const std::string first = ustream::dump(standard);
    ustream::Uistream(std::string_view(first)) >> adapted;
    CHECK(adapted.ring.size() == 2 && adapted.ring[1] == 2 && adapted.table.find("one")->second == 1);
    CHECK(adapted.text == "text" && *adapted.maybe == 5 && adapted.shared.get()->radius == 2);

    Standard back;
    const std::string second = ustream::dump(adapted);
    ustream::Uistream(std::string_view(second)) >> back;
    CHECK(ustream::equal(standard, back));
}

template <class T>
static void failLate() {
    Failing<T> failing;
    fill(failing.value);
    const std::string bytes = ustream::dump(failing);
    FAILS(ustream::load<Failing<T>>(bytes), METART_EXCEPTION, "after_load");
}

TEST_CASE("a load that fails at its very end leaks no container") {
    failLate<Plain>();
    failLate<Linked>();
}

TEST_CASE("a refusal offers the adapter that a class's interface allows") {
    FAILS(ustream::dump(Unsettled()), METART_REFUSED, "Block::bytes", "[class.\"own::Heap\"]\n      as = \"sequence\"");
}

#include "calls.inc"
#include "rules.inc"
