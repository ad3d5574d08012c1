// Every verdict here is the same under each allocator. $ALLOCATOR names the one in use.
#include "../copy_of.h"
#include "fields.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <thread>

static bool runsUnder(const char* allocator) { return std::string_view(std::getenv("ALLOCATOR")) == allocator; }

// Memory from `operator new`, filled with zeros.
template <class T>
struct Block {
    explicit Block(std::size_t size = sizeof(T)) : object(static_cast<T*>(std::memset(allocate(size), 0, size))) {}
    ~Block() { release(object); }
    T* object;
};

template <class T>
static T* at(std::uintptr_t address) {
    return reinterpret_cast<T*>(address);
}

TEST_CASE("one object in a block of its own is followed") {
    Holder holder;
    const auto add = [&] {
        for (long value = 1; value <= 3000; ++value) holder.cell = new Cell{holder.cell, value, 0};
    };
    add();
    for (int round = 0; round < 3; ++round) std::thread(add).join();
    const auto copy = copyOf(holder);
    std::thread([&] { CHECK(ustream::dump(holder) == ustream::dump(*copy)); }).join();
    for (Cell* cell : {holder.cell, copy->cell}) {
        long sum = 0;
        while (cell) sum += cell->value, delete std::exchange(cell, cell->next);
        CHECK(sum == 4 * 3000 * 3001 / 2);
    }
}

TEST_CASE("an object in a mapped or an aligned block is followed") {
    const Large large{new Huge(), new Aligned{nullptr, 2.5}};
    large.huge->text[sizeof large.huge->text - 1] = 'z';
    const auto copy = copyOf(large);
    CHECK(copy->huge->text[sizeof large.huge->text - 1] == 'z' && copy->aligned->value == 2.5);
    delete large.huge, delete large.aligned, delete copy->huge, delete copy->aligned;
    const Block<Huge> two(2 * sizeof(Huge));
    REFUSED((Large{two.object, nullptr}), "Large::huge", "more than one");
}

TEST_CASE("a larger or a smaller block is refused") {
    for (std::size_t count : {2, 3, 100, 100000}) {
        const Block<Cell> cells(count * sizeof(Cell));
        REFUSED(Holder{cells.object}, "Holder::cell", "more than one `Cell`");
        REFUSED(Holder{cells.object + 1}, "Holder::cell");
    }
    const Block<Cell> derived(sizeof(Cell) + 40);
    REFUSED(Holder{derived.object}, "Holder::cell", "more than one `Cell`");
    const Block<Huge> small(100);
    REFUSED((Large{small.object, nullptr}), "Large::huge", "too small");
    for (std::size_t size : {sizeof(Entry), sizeof(Entry) + 100}) {
        const Block<Entry> entry(size);
        REFUSED(Glossary{entry.object}, "Glossary::first", "ends in an array");
    }
}

TEST_CASE("a pointer to no block is refused") {
    Cell local{};
    REFUSED(Holder{&local}, "Holder::cell", "no block of its own");
    const Block<Cell> cell;
    const auto address = reinterpret_cast<std::uintptr_t>(cell.object);
    for (std::uintptr_t wild : {address | 1, address + 8, address | 1ul << 60, 16ul, 0xdeadbeef0ul, ~0ul, ~0ul - 7})
        REFUSED(Holder{at<Cell>(wild)}, "Holder::cell");
    Slots slots;
    std::memset(&slots, 0x58, sizeof slots);
    slots.used = 1, slots.slot[0] = cell.object;
    REFUSED(slots, "`slot[1]`", "never set");
}

TEST_CASE("a stale pointer is refused") {
    const Holder small{Block<Cell>().object};
    // These two cannot tell a freed block from a live one, so the save only has to survive.
    if (runsUnder("jemalloc") || runsUnder("tcmalloc")) return void(errorOf([&] { ustream::dump(small); }));
    REFUSED(small, "Holder::cell", "freed");
    const Large large{Block<Huge>().object, nullptr};
    REFUSED(large, "Large::huge");
}

TEST_CASE("an address in a number or in bytes is refused") {
    const Block<Cell> cell;
    const auto address = reinterpret_cast<std::uintptr_t>(cell.object);
    CHECK(copyOf(Packed{42, {-1, 7}})->links[0] == -1);
    REFUSED((Packed{address | 1, {}}), "Packed::link", "holds an address");
    REFUSED((Packed{0, {0, static_cast<std::intptr_t>(address)}}), "`links[1]`", "holds an address");
    Inline text{};
    std::strcpy(text.text, "short enough");
    CHECK(copyOf(text)->text == std::string("short enough"));
    text.words[2] = address;
    REFUSED(text, "holds an address");
}

TEST_CASE("a sentinel is stored by its name") {
    Index index;
    for (int key : {5, 2, 8}) index.add(key);
    const auto copy = copyOf(index);
    copy->add(3);
    CHECK(copy->size() == 4);
}

TEST_CASE("a vector that is pointed into keeps its capacity") {
    Pool pool;
    pool.cells.reserve(100);
    pool.add(1), pool.add(2);
    const auto copy = copyOf(pool);
    for (long value = 3; value <= 100; ++value) copy->add(value);
    long sum = 0;
    for (const Cell* cell = &copy->cells.back(); cell; cell = cell->next) sum += cell->value;
    CHECK(sum == 5050);
}

TEST_CASE("a pointer into what a codec stores is refused") {
    ustream::codec<Secret>([](const Secret& secret) { return secret.cell.value; },
                           [](long value) { return Secret{{nullptr, value, 0}}; });
    Prying prying{{{nullptr, 7, 0}}};
    CHECK(copyOf(prying)->secret.cell.value == 7);
    prying.value = &prying.secret.cell.value;
    REFUSED(prying, "Prying::value", "codec");
}

TEST_CASE("rules are checked") {
    const std::unique_ptr<int[]> numbers(new int[100]());
    const std::unique_ptr<std::string[]> names(new std::string[3]{"a", "b", "c"});
    const auto copy = copyOf(Ruled{numbers.get(), 100, nullptr, 0, names.get(), 3});
    CHECK(copy->names[2] == "c");
    delete[] copy->numbers, delete[] copy->names;

    REFUSED((Ruled{numbers.get(), 200}), "Ruled::numbers", "too small for the 200");
    REFUSED((Ruled{numbers.get(), 10}), "Ruled::numbers", "holds more than the 10");
    REFUSED((Ruled{numbers.get() + 2, 98}), "Ruled::numbers", "could not free");
    REFUSED((Ruled{numbers.get(), 50, numbers.get() + 50, 50}), "Ruled::others");
    std::vector<std::string> uncounted(3);
    REFUSED((Ruled{nullptr, 0, nullptr, 0, uncounted.data(), 3}), "Ruled::names", "allocator = \"new\"");
    const Block<Cell> cells(9 * sizeof(Cell));
    REFUSED((Ruled{nullptr, 0, nullptr, 0, nullptr, 0, cells.object}), "Ruled::cell", "more than one");
    if (runsUnder("asan")) {
        const std::unique_ptr<int, void (*)(void*)> cleared(static_cast<int*>(std::calloc(9, sizeof(int))), std::free);
        REFUSED((Ruled{cleared.get(), 9}), "Ruled::numbers", "allocator = \"malloc\"");
    }
}

TEST_CASE("one refusal reports every field") {
    REFUSED(Concert(), "Picture::pixel_", "Choir::voice_", "Samples::first_", "holds 240 `Pixel`, which is `extent_.across * extent_.down`");
    CHECK(!std::strstr(errorOf([] { ustream::dump(Concert()); }).what(), "skip = true"));
}

TEST_CASE("a class allocates its own copies") {
    const Counter counter{std::make_unique<Counted>()};
    counter.counted->value = 6;
    auto copy = copyOf(counter);
    CHECK(copy->counted->value == 6 && Counted::live == 2);
    copy.reset();
    CHECK(Counted::live == 1);
}

TEST_CASE("a specialised default deleter is a custom one") {
    REFUSED(Handled{std::unique_ptr<Handle>(makeHandle())}, "Handled::handle", "deleter");
}

TEST_CASE("a class is not taken for its namesake in another file") {
    REFUSED(*std::unique_ptr<Voice>(makeTwin()), "Twin", "unnamed namespace");
}

TEST_CASE("a late pointer finds what many owners hold") {
    Stage stage;
    for (int at = 0; at < 100; ++at) stage.voices.emplace_back(at % 2 ? new Singer : new Voice);
    auto* singer = static_cast<Singer*>(stage.voices[51].get());
    stage.spotlight.reset(new Spotlight{singer, singer, &stage.voices[60]->pitch});
    const auto copy = copyOf(stage);
    const Spotlight& light = *copy->spotlight;
    CHECK(light.voice == copy->voices[51].get() && light.lit == dynamic_cast<Lit*>(light.voice) && light.pitch == &copy->voices[60]->pitch);
    stage.spotlight.reset(), stage.lit.reset(singer);
    REFUSED(stage, "owns");
    static_cast<void>(stage.lit.release());
}

// Rings of these sizes, allocated in a random order.
static Network rings(std::initializer_list<int> sizes, int colours, unsigned seed) {
    Network network;
    std::vector<std::shared_ptr<Vertex>> all(std::accumulate(sizes.begin(), sizes.end(), 0));
    std::generate(all.begin(), all.end(), std::make_shared<Vertex>);
    std::shuffle(all.begin(), all.end(), std::mt19937(seed));
    auto ring = all.begin();
    for (int size : sizes) {
        for (int at = 0; at < size; ++at) *ring[at] = {at % colours, {ring[(at + 1) % size].get()}};
        ring += size;
    }
    network.ordered.insert(all.begin(), all.end());
    network.hashed.insert(all.begin(), all.begin() + *sizes.begin());
    return network;
}

TEST_CASE("sets of addresses compare by what links their elements") {
    for (int colours : {1, 3, 7}) {
        const Network network = rings({50, 9, 9, 18}, colours, 1);
        copyOf(network);
        CHECK(ustream::equal(network, rings({50, 9, 9, 18}, colours, 2)));
        CHECK(!ustream::equal(network, rings({50, 9, 27}, colours, 1)));
    }
}

TEST_CASE("padding never reaches the stream") {
    const auto dumped = [](int filler) {
        Precise precise;
        std::memset(&precise, filler, sizeof precise);
        precise.value = 1.5, precise.padded.pair.small = 1, precise.padded.pair.large = 2;
        return ustream::dump(precise);
    };
    CHECK(dumped(0) == dumped(0x5a));
}
