// others MODULE...
//
// Times what the workloads of bench.cpp leave out. Prints the same columns, with no header: the
// process's CPU time in the best of three rounds. The modules describe TinyXML and tinyobjloader.
// It leaves the graphs that it races in files, for bench.rs.
#include "others.h"

#include <cereal/archives/binary.hpp>
#include <cereal/types/deque.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/memory.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/polymorphic.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>
#include <malloc.h>
#include <tiny_obj_loader.h>
#include <tinyxml.h>
#include <ustream.h>

#include <cstdio>
#include <ctime>
#include <fstream>
#include <sstream>

using namespace others;

namespace others {
#define ARCHIVE_FIELDS(n) archive(it.flag##n, it.count##n, it.ratio##n);
template <class Archive> void serialize(Archive& archive, Wide& it) { OTHERS_FORTY(ARCHIVE_FIELDS) }
#define ARCHIVE_CLASS(n) template <class Archive> void serialize(Archive& archive, Event##n& it) { archive(it.time, it.detail); }
OTHERS_FORTY(ARCHIVE_CLASS)
template <class Archive> void serialize(Archive& archive, Event& it) { archive(it.time); }
template <class Archive> void serialize(Archive& archive, Before& it) { archive(it.id, it.price, it.name, it.note); }
template <class Archive> void serialize(Archive& archive, Setting& it) { archive(it.limit, it.value, it.weights, it.history, it.flags); }
template <class Archive> void serialize(Archive& archive, Product& it) { archive(it.name, it.price); }
template <class Archive> void serialize(Archive& archive, Line& it) { archive(it.product, it.quantity); }
template <class Archive> void serialize(Archive& archive, Order& it) { archive(it.lines, it.placed); }
template <class Archive, class T> void serialize(Archive& archive, Many<T>& it) { archive(it.items); }
}  // namespace others
#define REGISTER(n) CEREAL_REGISTER_TYPE(Event##n) CEREAL_REGISTER_POLYMORPHIC_RELATION(Event, Event##n)
OTHERS_FORTY(REGISTER)

namespace {

// A round runs `action` `streams` times. What that returns is destroyed off the clock.
template <class Action>
double best(std::size_t items, Action action, std::size_t streams = 1) {
    double least = 1e300;
    for (int round = 0; round < 3; ++round) {
        std::vector<decltype(action())> results;
        results.reserve(streams);
        void* volatile large = std::malloc(1 << 20);  // merges free chunks off the clock
        std::free(large);
        const std::clock_t start = std::clock();
        while (results.size() < streams) results.push_back(action());
        least = std::min(least, 1e9 / CLOCKS_PER_SEC * double(std::clock() - start));
    }
    return least / double(items * streams);
}

void row(const char* name, const char* contestant, double save, double load, std::size_t bytes) {
    std::printf("%s\t%s\t%.2f\t%.2f\t%zu\n", name, contestant, save, load, bytes);
    std::fflush(stdout);
}

template <class Loaded, class Root>
void ours(const char* name, const Root& root, std::size_t items, std::size_t streams = 1) {
    std::string bytes;
    const double save = best(items, [&] { return bytes.clear(), (ustream::Uostream(bytes) << root).close(), 0; }, streams);
    const auto load = [&] { return std::unique_ptr<Loaded>(ustream::load<Loaded>(bytes)); };
    row(name, "ustream", save, best(items, load, streams), bytes.size());
}

template <class Root>
void theirs(const char* name, const Root& root, std::size_t items, std::size_t streams) {
    std::stringstream stream;
    const double save = best(items, [&] { return stream.seekp(0), cereal::BinaryOutputArchive{stream}(root), 0; }, streams);
    const auto load = [&] {
        auto copy = std::make_unique<Root>();
        stream.seekg(0), cereal::BinaryInputArchive{stream}(*copy);
        return copy;
    };
    row(name, "cereal", save, best(items, load, streams), stream.str().size());
}

template <class Root>
void race(const char* name, const Root& root, std::size_t items, std::size_t streams) {
    ours<Root>(name, root, items, streams);
    theirs(name, root, items, streams);
    const std::string file = name + ("." + std::to_string(items)) + "." + std::to_string(streams) + ".ust";
    (ustream::Uostream(std::filesystem::path(file)) << root).close();
}

template <class T>
void race(const char* name, const Many<T>& root) {
    race(name, root, root.items.size(), 1);
}

// Graphs of three classes in turn, on one stream.
void alternating() {
    const std::size_t turns = 30'000;
    const Before record;
    const Product product;
    const Event10 event;
    std::string bytes;
    const double save = best(3 * turns, [&] {
        bytes.clear();
        ustream::Uostream out(bytes);
        for (std::size_t turn = 0; turn < turns; ++turn) out << record << product << event;
        return 0;
    });
    const double load = best(3 * turns, [&] {
        std::vector<metart::Object> roots(3 * turns);
        ustream::Uistream in(bytes);
        for (metart::Object& root : roots) in >> root;
        return roots;
    });
    row("alternating", "ustream", save, load, bytes.size());
}

void mixed() {
    Many<Setting> settings{std::vector<Setting>(50'000)};
    int at = 0;
    for (Setting& it : settings.items) {
        if (++at % 3) it.limit = at, it.value = std::to_string(at);
        for (int key = 0; key < at % 5; ++key) it.weights[key] = at, it.history.push_back(float(key));
        it.flags.assign(at % 20, true);
    }
    race("mixed-members", settings);

    Many<std::shared_ptr<Product>> products;
    for (unsigned next = 0; next < 200'000; ++next) {
        const auto shared = [&] { return products.items[next * 2654435761u % next]; };
        products.items.push_back(next % 2 ? shared() : std::make_shared<Product>(Product{"tea", 2.5}));
    }
    race("shared", products);

    Order order{{}, std::make_unique<Event10>()};
    for (int line = 0; line < 5; ++line) order.lines.push_back({products.items[line], line});
    race("small-graph", order, 1, 20'000);
    race("small-record", Before{}, 1, 100'000);
}

// An item is a byte of the text.
void xml() {
    std::string text = "<catalogue>";
    for (int at = 0; text.size() < 100'000'000; ++at) {
        const std::string id = std::to_string(at);
        text += "<book id=\"" + id + "\" language=\"en\"><title>The collected works, volume " + id +
                "</title><summary>A long account of what happened next, as those who were there tell it.</summary></book>";
    }
    text += "</catalogue>";
    const auto parse = [&] {
        auto document = std::make_unique<TiXmlDocument>();
        document->Parse(text.c_str());
        return document;
    };
    const double parsing = best(text.size(), parse);
    const auto document = parse();
    ours<TiXmlDocument>("xml", *document, text.size());
    const auto print = [&] {
        auto printer = std::make_unique<TiXmlPrinter>();
        printer->SetStreamPrinting(), document->Accept(printer.get());
        return printer;
    };
    row("xml", "tinyxml", best(text.size(), print), parsing, text.size());
}

// An item is a vertex and a face. The library can only parse.
void model() {
    const std::size_t items = 500'000;
    std::string text;
    for (std::size_t at = 1; at <= items; ++at)
        text += "v 0.125 " + std::to_string(at) + " 2.5\nf " + std::to_string(at) + " 1 " + std::to_string(at / 2 + 1) + "\n";
    const auto parse = [&] {
        auto reader = std::make_unique<tinyobj::ObjReader>();
        reader->ParseFromString(text, "");
        return reader;
    };
    ours<tinyobj::ObjReader>("model", *parse(), items);
    row("model", "tinyobjloader", 0, best(items, parse), text.size());
}

void chain() {
    const int items = 10'000'000;
    struct Owner {
        Link* head = nullptr;
        ~Owner() { while (head) delete std::exchange(head, head->next); }
    } owner;
    for (int at = 0; at < items; ++at) owner.head = new Link{at, owner.head};
    std::string bytes;
    const double save = best(items, [&] { return bytes.clear(), (ustream::Uostream(bytes) << owner.head).close(), 0; });
    row("chain", "ustream", save, best(items, [&] { return std::unique_ptr<Owner>(new Owner{ustream::load<Link>(bytes)}); }), bytes.size());
}

void sinks(const Many<Before>& root) {
    const std::size_t items = root.items.size();
    const std::filesystem::path path = "others.ust";
    const auto read = [](auto&& source) {
        std::unique_ptr<Many<Before>> copy;
        ustream::Uistream(source) >> copy;
        return copy;
    };
    double save = best(items, [&] { return (ustream::Uostream(path) << root).close(), 0; });
    row("path", "ustream", save, best(items, [&] { return read(path); }), file_size(path));
    save = best(items, [&] {
        std::ofstream file(path, std::ios::binary);
        return (ustream::Uostream(file) << root).close(), 0;
    });
    row("fstream", "ustream", save, best(items, [&] { return read(std::ifstream(path, std::ios::binary)); }), file_size(path));
    const std::string packed = ustream::dump(root, ustream::Compression::lz4);
    save = best(items, [&] { return ustream::dump(root, ustream::Compression::lz4); });
    row("lz4", "ustream", save, best(items, [&] { return read(packed); }), packed.size());

    // These rows give the times for equal graphs, then for ones that differ.
    Many<Before> other = root;
    const double same = best(items, [&] { return ustream::equal(root, other); });
    other.items.back().id++;
    row("equal", "ustream", same, best(items, [&] { return ustream::equal(root, other); }), 0);
    row("clone", "ustream", 0, best(items, [&] { return std::unique_ptr<Many<Before>>(ustream::clone(root)); }), 0);
}

}  // namespace

int main(int argc, char** argv) {
    for (int at = 1; at < argc; ++at) metart::load(argv[at]);
    // One heap, which never gives pages back, as in bench.cpp.
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);

    race("many-fields", Many<Wide>{std::vector<Wide>(20'000)});
    Many<std::unique_ptr<Event>> events;
#define MAKE(n) [] { return std::unique_ptr<Event>(new Event##n); },
    std::unique_ptr<Event> (*const makers[])() = {OTHERS_FORTY(MAKE)};
    for (unsigned at = 0; at < 200'000; ++at) events.items.push_back(makers[(at * 2654435761u >> 16) % 40]());
    race("many-classes", events);
    Many<std::string> strings;
    for (unsigned at = 0; at < 1'000'000; ++at) strings.items.push_back(std::to_string(at * 2654435761u >> at % 29));
    race("short-strings", strings);

    Many<Before> before{std::vector<Before>(500'000)};
    for (unsigned at = 0; at < 500'000; ++at) before.items[at] = {int(at), float(at) / 4, strings.items[at], "note"};
    race("same-class", before);
    ours<Many<After>>("changed-class", before, before.items.size());
    sinks(before);

    mixed();
    alternating();
    Lru lru;
    for (int at = 0; at < 200'000; ++at) lru.index[at * 7919 % 200'003] = lru.order.insert(lru.order.end(), {at, at});
    ours<Lru>("iterators", lru, lru.order.size());
    model();
    xml();
    chain();
}
