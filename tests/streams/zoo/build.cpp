#include "build.h"

#include <cstring>

using namespace shapes;
using namespace unsettled;

void fill(Scalars& it) {
    it.padded = 'p', it.real = -0.0, it.wide = 1.0L / 3, it.colour = Colour::blue;
    it.small = 5, it.negative = -9, it.tint = Colour::green;
    it.grid[1][2] = 12, it.counter = 3, it.bits.set(69), it.flags = {true, false, true, true, false, false, true, false, true};
    it.wait = std::chrono::milliseconds(250), it.wideText = u"wide \u20ac", it.member = &Point::y;
}

void fill(Session& session) {
    Store& store = *(session.store = new Store);
    store.items = {{"first", nullptr}, {"a name that is too long to lie in its string", nullptr}, {"third", nullptr}};
    store.items[0].partner = &store.items[2];
    store.text = "the quick brown fox jumps over the lazy dog";
    store.counts = {{"one", 1}, {"two", 2}};
    store.maybe = 4, store.either = "short", store.queue.assign(200, 0.5);
    session.cursors = {store.items.data() + 3, &store.items[1],  &store.items[0].name[2],
                       std::string_view(store.text).substr(4, 5), &store.counts["two"], &*store.maybe,
                       &std::get<1>(store.either), &store.queue[150], store.items.begin() + 2};
}

void fill(Cache& cache) {
    for (int key : {3, 1, 2}) cache.index[key] = cache.order.insert(cache.order.end(), {key, std::to_string(key)});
    cache.none = cache.order.end();
}

void fill(Door& door) {
    door.janus = std::make_unique<Janus>();
    (door.first = static_cast<Left*>(door.janus.get()))->mark = 1;
    (door.second = static_cast<Right*>(door.janus.get()))->mark = 2;
}

void fill(Club& club) {
    club.head = std::make_shared<Peer>();
    club.head->children.emplace_back(new Peer);
    club.favourite = club.head->children[0].get();
    club.favourite->parent = club.head;
    club.favourite->name = "child";
    club.gone = std::make_shared<Peer>();
}

void fill(Nest& nest, int depth) {
    for (Nest* at = &nest; at->depth < depth; at = &at->children[0]) at->children.push_back({at->depth + 1, at, {}});
}

void fill(Statics& statics) { statics = {&nil, &table[1].y, twice, "a literal", "a view of one"}; }

void fill(Settled& it) {
    it.rows = 2, it.columns = 3, it.matrix = new double[6]{1, 2, 3, 4, 5, 6};
    it.name = strdup("name");
    it.begin = new Point[5]{{1, 1}, {2, 2}}, it.end = it.begin + 2, it.limit = it.begin + 5, it.current = it.begin + 1;
    it.words = new std::string[3]{"one", "a word that is too long to lie in its string"}, it.wordCount = 2, it.wordRoom = 3;
    it.count = new int(8), it.user = new Point{6, 7};
    it.size = 3, it.small[2] = 9;
    it.owned.reset(new int[2]{4, 5});
    it.argc = 1, it.argv = new char*[1]{new char[3]{'-', 'v', 0}};
    new (it.room) Point{8, 9};
    it.seconds = 1.5, it.cache = &it, it.hits = 20;
}

void fill(Vault& vault) {
    vault.sorted = std::set<Secret>{Secret("b"), Secret("a")};
    vault.secrets = std::vector<Secret>{Secret("first"), Secret("second")};
    vault.secret = &vault.secrets[1];
}

void fill(Everything& it) {
    fill(it.scalars), fill(it.session), fill(it.cache), fill(it.door), fill(it.club), fill(it.nest, 12);
    fill(it.knot, 1, 6), fill(it.statics), fill(it.settled), fill(it.vault);
    it.tagged.kind = Tagged::text;
    new (&it.tagged.asText) std::string("a text that is too long to lie in its string");
    it.numeric.real = 2.5;
}

std::vector<Knot*> knotsOf(Knot& root) {
    std::vector<Knot*> all{&root};
    for (std::size_t at = 0; at < all.size(); ++at) {
        Knot& knot = *all[at];
        for (Knot& inner : knot.inner) all.push_back(&inner);
        for (Knot& listed : knot.listed) all.push_back(&listed);
        for (auto& entry : knot.mapped) all.push_back(&entry.second);
        for (auto& owned : knot.owned) all.push_back(owned.get());
    }
    return all;
}

void fill(Knot& root, std::uint64_t seed, int knots) {
    Random random{seed};
    for (int made = 1; made < knots; ++made) {
        const std::vector<Knot*> all = knotsOf(root);
        // The newest knots are the deepest, so some graphs nest far.
        Knot& parent = *all[seed % 2 ? random.below(all.size()) : all.size() - 1];
        switch (random.below(4)) {
        case 0: parent.inner.emplace_back(); break;
        case 1: parent.listed.emplace_back(); break;
        case 2: parent.mapped[made]; break;
        default: parent.owned.push_back(std::make_unique<Knot>());
        }
    }
    const std::vector<Knot*> all = knotsOf(root);
    for (Knot* knot : all) {
        knot->value = static_cast<int>(random.below(1000));
        knot->text.assign(random.below(40), static_cast<char>('a' + random.below(26)));
        knot->numbers.resize(random.below(4), knot->value);
        for (std::size_t count = random.below(3); count--;) knot->hashed[static_cast<int>(random.below(50))] = knot->text;
        if (random.below(2)) knot->figure = std::make_unique<Square>();
        else knot->figure = std::make_unique<Circle>();
        if (random.below(2)) knot->shared = std::make_shared<Point>();
        if (random.below(2)) knot->choice = knot->text;
        else knot->choice = Colour::green;
    }
    for (Knot* knot : all) {
        const auto any = [&]() -> Knot& { return *all[random.below(all.size())]; };
        knot->knot = &any();
        Knot& other = any();
        int* const numbers[] = {nullptr, &other.value, &other.place.y, other.numbers.data() + other.numbers.size(), other.numbers.data()};
        knot->number = numbers[random.below(5)];
        knot->view = std::string_view(other.text).substr(random.below(other.text.size() + 1));
        knot->seen = any().figure.get();
        if (!knot->shared) knot->shared = any().shared;
        knot->weak = any().shared;
    }
}
