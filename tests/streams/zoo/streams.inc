// Sources, sinks, and streams of many graphs.
#include <csignal>
#include <fstream>
#include <sstream>
#include <sys/wait.h>
#include <unistd.h>

namespace fs = std::filesystem;
using ustream::Compression;

static std::string contentsOf(const fs::path& path) {
    std::ostringstream contents;
    contents << std::ifstream(path, std::ios::binary).rdbuf();
    return contents.str();
}

static Bulk bulkOf(std::size_t samples, std::size_t others) {
    return {std::vector<float>(samples, 1.5f), std::vector<Padded>(others, {'t', 2}), std::vector<std::string>(others, "word"), nullptr};
}

TEST_CASE("every sink gets the same bytes and every source reads them") {
    for (const Bulk& bulk : {bulkOf(3, 3), bulkOf(40000, 9000), bulkOf(1500000, 10), bulkOf(10, 320000)}) {
        for (Compression compression : {Compression::none, Compression::lz4}) {
            std::string bytes = "before";
            std::stringstream stream;
            const fs::path path = "bulk é.ust";
            ustream::Uostream(bytes, compression) << bulk << Point{1, 2};
            ustream::Uostream(stream, compression) << bulk << Point{1, 2};
            ustream::Uostream(path, compression) << bulk << Point{1, 2};
            bytes.erase(0, 6);
            CHECK(stream.str() == bytes && contentsOf(path) == bytes);
            CHECK(compression == Compression::none || bytes.size() < 1000 + ustream::dump(bulk).size() / 20);
            stream << "after";
            for (ustream::Uistream* in : {new ustream::Uistream(bytes), new ustream::Uistream(stream), new ustream::Uistream(path)}) {
                Bulk copy;
                std::unique_ptr<Point> point;
                *in >> copy >> point;
                CHECK(copy.samples == bulk.samples && copy.words == bulk.words && point->y == 2 && in->at_end());
                FAILS(*in >> point, METART_INDEX, "no more");
                delete in;
            }
            CHECK(stream.get() == 'a');
        }
    }
}

TEST_CASE("a refused graph leaves no trace") {
    for (Bulk bulk : {bulkOf(3, 3), bulkOf(40000, 10), bulkOf(1500000, 10)}) {
        bulk.wild = &bulk;
        std::string bytes, clean;
        std::ostringstream stream;
        const fs::path path = "refused.ust";
        for (ustream::Uostream* out : {new ustream::Uostream(bytes), new ustream::Uostream(stream), new ustream::Uostream(path)}) {
            FAILS(*out << bulk, METART_REFUSED, "Bulk::wild");
            *out << Point{1, 2};
            FAILS(*out << bulk, METART_REFUSED, "Bulk::wild");
            *out << Padded();
            delete out;
        }
        ustream::Uostream(clean) << Point{1, 2} << Padded();
        CHECK(bytes == clean && stream.str() == clean && contentsOf(path) == clean);
    }
}

TEST_CASE("a string of any capacity takes a stream") {
    const Bulk bulk = bulkOf(100, 30);
    const std::string expected = ustream::dump(bulk);
    for (std::size_t capacity = 0; capacity < expected.size() + 20; ++capacity) {
        std::string bytes = "x";
        bytes.reserve(capacity);
        ustream::Uostream(bytes) << bulk;
        CHECK(bytes.substr(1) == expected && bytes.c_str()[bytes.size()] == 0);
    }
}

TEST_CASE("a graph cannot be written to a string that it holds") {
    Item item{std::string(5000, 'x'), nullptr};
    FAILS(ustream::Uostream(item.name) << item, METART_IO, "holds the string");
    CHECK(item.name == std::string(5000, 'x'));
}

TEST_CASE("graphs share a schema and nothing else") {
    std::string bytes;
    ustream::Uostream out(bytes);
    Link link;
    link.next = &link;
    out << link;
    const std::size_t first = bytes.size();
    out << link;
    CHECK(bytes.size() - first < 30);
    (out << Square() << Circle()).close();
    ustream::Uostream(bytes) << Circle();
    FAILS(out << link, METART_IO, "closed");
    FAILS(ustream::load(bytes), METART_MISMATCH, "more than one");

    ustream::Uistream in(bytes);
    std::unique_ptr<Link> one, other;
    std::unique_ptr<Figure> figure;
    in >> one >> other;
    CHECK(one->next == one.get() && other->next == other.get());
    FAILS(in >> one, METART_MISMATCH, "shapes::Square", "shapes::Link");
    in >> figure >> figure;
    CHECK(one->next == one.get() && figure->sides() == 1 && in.at_end());
}

TEST_CASE("a load in place keeps the address") {
    Session session, target;
    fill(session), fill(target);
    const std::string bytes = ustream::dump(session), other = ustream::dump(Point());
    ustream::Uistream(bytes) >> target;
    checkCursors(target);
    FAILS(ustream::Uistream{other} >> target, METART_MISMATCH, "shapes::Point");
    checkCursors(target);

    const auto peer = std::make_shared<Peer>();
    Peer source;
    source.name = "named";
    const std::string named = ustream::dump(source);
    ustream::Uistream(named) >> *peer;
    CHECK(peer->name == "named" && peer->shared_from_this() == peer);
}

TEST_CASE("a pipe carries graphs as they come") {
    int ends[2], replies[2];
    CHECK(pipe(ends) == 0 && pipe(replies) == 0);
    const fs::path reading = "/dev/fd/" + std::to_string(ends[0]), writing = "/dev/fd/" + std::to_string(ends[1]);
    char reply = 0;
    if (fork() == 0) {
        ustream::Uostream out(writing, Compression::lz4);
        (out << Point{1, 2}).flush();
        if (read(replies[0], &reply, 1) == 1) (out << Point{3, 4}).close();
        _exit(0);
    }
    close(ends[1]);
    ustream::Uistream in(reading);
    Point point;
    in >> point;
    CHECK(point.y == 2 && write(replies[1], &reply, 1) == 1);
    in >> point;
    CHECK(point.y == 4 && in.at_end() && wait(nullptr) > 0);
}

TEST_CASE("a failed write is reported and harms nothing") {
    std::ofstream full("/dev/full", std::ios::binary), unopened;
    FAILS((ustream::Uostream(full) << Point()).close(), METART_IO, "No space");
    FAILS((ustream::Uostream(fs::path("/dev/full")) << bulkOf(100000, 0)).close(), METART_IO, "No space");
    FAILS(ustream::Uostream(unopened) << Point(), METART_IO, "cannot write");
    FAILS(ustream::Uostream(fs::path("no/such/folder")), METART_IO, "no/such/folder");
    FAILS(ustream::Uistream(fs::path("no such file")), METART_IO, "no such file");

    const fs::path path = "kept.ust";
    ustream::Uostream(path) << Point{1, 2};
    const std::string earlier = contentsOf(path);
    std::string bytes;
    try {
        ustream::Uostream file(path), memory(bytes);
        file << Point(), memory << Point();
        throw 0;
    } catch (int) {
    }
    FAILS(ustream::load(bytes), METART_TRUNCATED, "between two graphs");
    if (fork() == 0) {
        ustream::Uostream out(path);
        (out << bulkOf(100000, 0)).flush();
        raise(SIGKILL);
    }
    CHECK(wait(nullptr) > 0 && contentsOf(path) == earlier);
}

// $SAMPLES is the folder of committed streams. METART_WRITE_SAMPLES writes any that is missing.
TEST_CASE("streams of every format load") {
    Everything everything;
    fill(everything);
    for (const char* name : {"version1/everything.ust", "version1/compressed.ust", "version2/everything.ust"}) {
        const fs::path path = fs::path(std::getenv("SAMPLES")) / name;
        if (!fs::exists(path) && std::getenv("METART_WRITE_SAMPLES")) ustream::Uostream(path) << everything << Point{1, 2} << Point{3, 4};
        ustream::Uistream in(path);
        Everything copy;
        Point first, second;
        in >> copy >> first >> second;
        checkEqual(everything, copy);
        CHECK(ustream::equal(everything, copy) && second.y == 4 && in.at_end() && in.dropped().empty());
        checkCursors(copy.session);
    }
}
