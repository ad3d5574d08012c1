// Graphs come back right with no configuration.
#include <pthread.h>

TEST_CASE("scalars come back bit for bit and padding stays out") {
    alignas(Scalars) unsigned char clean[sizeof(Scalars)] = {}, noisy[sizeof(Scalars)];
    std::memset(noisy, 0xa5, sizeof noisy);
    Scalars *first = new (clean) Scalars, *second = new (noisy) Scalars;
    fill(*first), fill(*second);
    CHECK(ustream::dump(first) == ustream::dump(second));
    first->lock.lock();
    const auto copy = copyOf(*first);
    CHECK(copy->wide == 1.0L / 3 && copy->small == 5 && copy->negative == -9 && copy->tint == Colour::green);
    CHECK(copy->grid[1][2] == 12 && copy->fixed == 7 && copy->counter == 3 && copy->member == &Point::y);
    CHECK(copy->bits == first->bits && copy->flags == first->flags && copy->wideText == first->wideText);
    CHECK(copy->lock.try_lock() && copy->lock.try_lock());
    copy->lock.unlock(), copy->lock.unlock(), first->lock.unlock();
    first->~Scalars(), second->~Scalars();
}

static void checkCursors(Session& session) {
    const Cursors& at = session.cursors;
    Store& store = *session.store;
    CHECK(at.end == store.items.data() + 3 && at.middle == &store.items[1] && at.position == store.items.begin() + 2);
    CHECK(at.letter == &store.items[0].name[2] && at.word.data() == &store.text[4] && at.word == "quick");
    CHECK(at.mapped == &store.counts["two"] && at.inOptional == &*store.maybe && at.inDeque == &store.queue[150]);
    CHECK(at.inVariant == &std::get<1>(store.either) && store.items[0].partner == &store.items[2]);
}

TEST_CASE("pointers lead into containers that are met later") {
    Session session;
    fill(session);
    checkCursors(*copyOf(session));
}

TEST_CASE("a pointer past an array is not followed") {
    const auto tail = std::make_unique<Tail>();
    tail->item = tail->items + 2;
    const auto copy = copyOf(*tail);
    CHECK(copy->item == copy->items + 2);

    Store store;
    store.items.resize(2);
    store.items[0].partner = store.items.data() + 2;
    const auto again = copyOf(store);
    CHECK(again->items[0].partner == again->items.data() + 2);

    auto* necklace = new Necklace;
    necklace->beads.resize(2);
    const auto jewels = copyOf(Jewels{necklace->beads.data() + 2, std::unique_ptr<Figure>(necklace)});
    CHECK(jewels->bead == static_cast<Necklace&>(*jewels->holder).beads.data() + 2);
}

TEST_CASE("an lru cache keeps its iterators") {
    Cache cache;
    fill(cache);
    const auto copy = copyOf(cache);
    CHECK(copy->none == copy->order.end() && copy->index[3] == copy->order.begin());
    copy->order.splice(copy->order.begin(), copy->order, copy->index[2]);
    CHECK(copy->order.front().second == "2");
}

TEST_CASE("a large cache keeps its iterators and its end") {
    Cache cache;
    for (int key = 0; key < 1000; ++key) cache.index[key * 7 % 1000] = cache.order.insert(cache.order.end(), {key, ""});
    cache.none = cache.order.end();
    const auto copy = copyOf(cache);
    CHECK(copy->none == copy->order.end() && copy->index[0] == copy->order.begin() && copy->index[993]->first == 999);
}

TEST_CASE("iterators cross the blocks of a deque") {
    Queue queue;
    for (long value = 0; value < 2048; ++value) queue.values.push_front(value);
    for (int at = 0; at <= 2048; ++at) queue.marks.push_back(queue.values.begin() + at);
    const auto copy = copyOf(queue);
    for (int at = 0; at <= 2048; ++at) CHECK(copy->marks[at] - at == copy->values.begin() && copy->marks[at] + (2048 - at) == copy->values.end());
}

TEST_CASE("a member that is reached before its owner stays inside it") {
    std::vector<std::unique_ptr<Carrier>> carriers(50);
    for (auto& carrier : carriers) carrier = std::make_unique<Carrier>();
    for (std::size_t at = 0; at < 50; ++at) carriers[at]->hook = {&carriers[(at + 1) % 50]->hook, carriers[at].get()};
    const auto copy = copyOf(Ring{&carriers[0]->hook});
    Hook* hook = copy->hook;
    for (auto& carrier : carriers) {
        CHECK(hook == &hook->carrier->hook);
        carrier.reset(hook->carrier);
        hook = hook->next;
    }
    CHECK(hook == copy->hook);
}

TEST_CASE("an object that only its own elements point to comes back") {
    const auto top = std::make_unique<Nest>();
    fill(*top, 20);
    Nest* deepest = top.get();
    while (!deepest->children.empty()) deepest = &deepest->children[0];
    const Nest outside{-1, deepest, {}};
    const auto copy = copyOf(outside);
    Nest* at = copy->parent;
    for (; at->parent; at = at->parent) CHECK(at == &at->parent->children[0]);
    const std::unique_ptr<Nest> owner(at);
    at->children[0].depth = 99;
    CHECK(at->depth == 0 && at != top.get() && !ustream::equal(outside, *copy));
}

TEST_CASE("neighbours on the stack stay apart") {
    struct {
        Plain first{1}, second{2}, third{3};
    } packed;
    const auto copy = copyOf(Exact{&packed.second, nullptr});
    CHECK(copy->plain->value == 2);
    delete copy->plain;
}

TEST_CASE("each of a repeated base is itself") {
    Door door;
    fill(door);
    const auto copy = copyOf(door);
    CHECK(copy->first == static_cast<Left*>(copy->janus.get()) && copy->second == static_cast<Right*>(copy->janus.get()));
    const std::unique_ptr<Janus> owner = std::move(door.janus);
    const auto unowned = copyOf(door);
    CHECK(unowned->second->mark == 2 && dynamic_cast<Janus*>(unowned->first) == dynamic_cast<Janus*>(unowned->second));
    delete unowned->first;
}

TEST_CASE("shared objects know their owners") {
    Club club;
    fill(club);
    const auto outsider = std::make_shared<Peer>();
    club.outsider = outsider;
    const auto copy = copyOf(club);
    CHECK(copy->favourite->shared_from_this() == copy->head->children[0] && copy->head->shared_from_this() == copy->head);
    CHECK(copy->head.use_count() == 1 && copy->favourite->parent.lock() == copy->head);
    CHECK(copy->outsider.expired() && copy->gone.expired());

    const std::string bytes = ustream::dump(club.head);
    std::shared_ptr<Peer> head;
    ustream::Uistream(bytes) >> head;
    CHECK(head.use_count() == 1 && head->children[0]->parent.lock() == head);
    REFUSED(*club.head, "children[0].parent", "shared_ptr");
    CHECK(copyOf(*outsider)->weak_from_this().expired());
}

TEST_CASE("references follow their objects") {
    const auto copy = copyOf(Alias());
    CHECK(&copy->number == &copy->own && &copy->point == &copy->place);
}

TEST_CASE("objects are allocated as their library would") {
    Heaps heaps{std::make_unique<Pooled>(), std::make_unique<Aligned>(), std::vector<Aligned>(3), {"cell", nullptr}, {{1, 2}, "bag"}};
    heaps.cell.other = &heaps.cell;
    const auto copy = copyOf(heaps);
    CHECK(Pooled::live == 2 && reinterpret_cast<std::uintptr_t>(copy->aligned.get()) % 64 == 0);
    CHECK(reinterpret_cast<std::uintptr_t>(copy->row.data()) % 64 == 0 && copy->cell.other == &copy->cell);
    CHECK(copy->bag.size() == 2 && copy->bag[1] == 2 && copy->bag.label == "bag");
}

static void flatten(Nest& nest) {
    for (std::vector<Nest> rest = std::move(nest.children); !rest.empty();) rest = std::vector<Nest>(std::move(rest[0].children));
}

TEST_CASE("depth takes no stack") {
    const auto body = [](void*) -> void* {
        std::vector<std::unique_ptr<Link>> owners;
        Link head;
        for (Link* at = &head; at->index < 200000; at = at->next) at->next = owners.emplace_back(new Link{at->index + 1}).get();
        const auto chain = copyOf(head);
        int count = 0;
        for (Link* at = chain->next; at; at = at->next) owners[count++].reset(at);
        CHECK(count == 200000 && owners.back()->index == count);

        Nest nest;
        fill(nest, 20000);
        const auto copy = copyOf(nest);
        Nest* at = copy.get();
        while (!at->children.empty() && at->children[0].parent == at) at = &at->children[0];
        CHECK(at->depth == 20000);
        at->depth = 0;
        CHECK(!ustream::equal(nest, *copy) && ustream::diff(nest, *copy).size() == 1);
        flatten(nest), flatten(*copy);
        return nullptr;
    };
    pthread_attr_t small;
    pthread_t thread;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    CHECK(pthread_create(&thread, &small, body, nullptr) == 0 && pthread_join(thread, nullptr) == 0);
}

// Tells where each pointer of a graph leads, by plain C++.
static std::vector<std::ptrdiff_t> wiringOf(Knot& root) {
    const std::vector<Knot*> all = knotsOf(root);
    std::vector<std::ptrdiff_t> wiring;
    for (Knot* from : all) {
        wiring.insert(wiring.end(), {from->value, from->shared.use_count(), from->figure->sides()});
        for (Knot* to : all) {
            const auto offset = [](const auto* pointer, const auto& row) {
                const bool isInside = pointer && !row.empty() && pointer >= row.data() && pointer <= row.data() + row.size();
                return isInside ? pointer - row.data() : -1;
            };
            wiring.insert(wiring.end(), {from->knot == to, from->number == &to->value, from->number == &to->place.y,
                                         offset(from->number, to->numbers), offset(from->view.data(), to->text),
                                         from->seen == to->figure.get(), from->shared == to->shared, from->weak.lock() == to->shared});
        }
    }
    return wiring;
}

TEST_CASE("random graphs come back and give the same bytes anywhere") {
    for (std::uint64_t seed = 0; seed < 120; ++seed) {
        Knot root, twin;
        fill(root, seed, 1 + seed % 30), fill(twin, seed, 1 + seed % 30);
        const auto copy = copyOf(root);
        if (wiringOf(root) != wiringOf(*copy) || ustream::dump(root) != ustream::dump(twin)) FAIL_CHECK("seed ", seed);
        knotsOf(twin).back()->value++;
        CHECK(ustream::diff(root, twin).size() == 1);
    }
}

TEST_CASE("equality ignores order that means nothing") {
    Crowd left, right;
    right.names.reserve(500);
    right.points.resize(20);
    for (int at = 0; at < 20; ++at) {
        left.members.insert(left.points.emplace_back(new Point{at, 0}).get());
        right.members.insert((right.points[19 - at] = std::make_unique<Point>(Point{19 - at, 0})).get());
        left.names[at] = right.names[19 - at] = "name";
    }
    CHECK(ustream::equal(left, right));
    right.names[7] = "other";
    right.members.erase(right.points[3].get());
    const auto differences = ustream::diff(left, right);
    CHECK(!ustream::equal(left, right) && differences.front().path == "members.size()");
    CHECK(differences.back().path == "names[7]" && differences.back().left == "\"name\"" && differences.back().right == "\"other\"");
}

TEST_CASE("a difference is found in a long vector") {
    Store left, right;
    left.items = right.items = std::vector<Item>(9000, {"same", nullptr});
    CHECK(ustream::diff(left, right).empty());
    right.items[5000].name = "other";
    right.items.push_back({"last", nullptr});
    std::string paths;
    for (const auto& difference : ustream::diff(left, right)) paths += difference.path + " ";
    CHECK(paths == "items.size() items[5000].name items[9000].name items[9000].partner ");

    // The vectors have the same bytes in the stream, but what they point to differs.
    const std::unique_ptr<Item> one(new Item{"one", nullptr}), two(new Item{"two", nullptr});
    right.items = left.items;
    left.items[8000].partner = one.get(), right.items[8000].partner = two.get();
    const auto differences = ustream::diff(left, right);
    CHECK(differences.size() == 1 && differences[0].path == "items[8000].partner.name");
}

TEST_CASE("equality sees what pointers share") {
    Store left, right;
    left.items.resize(2), right.items.resize(2);
    left.items[0].partner = &left.items[0], right.items[0].partner = &right.items[1];
    const auto differences = ustream::diff(left, right);
    CHECK(differences.size() == 1 && differences[0].path == "items[0].partner" && differences[0].right == "&items[1]");

    Bulk large, other;
    large.samples.resize(100000), other.samples.resize(100000);
    other.samples[54321] = -0.0f;
    CHECK(ustream::diff(large, other).size() == 1 && ustream::diff(large, other)[0].path == "samples[54321]");
}

TEST_CASE("a clone has the dynamic class") {
    Square square;
    square.corner.x = 3;
    const Figure& figure = square;
    const std::unique_ptr<Figure> copy(ustream::clone(figure));
    CHECK(dynamic_cast<Square&>(*copy).corner.x == 3 && ustream::equal(figure, copy));
    const metart::Object any = ustream::clone(metart::ref(figure));
    CHECK(any.klass().name() == "shapes::Square" && ustream::equal(ustream::load(ustream::dump(any)), square));
}
