// bench [CASE...]
//
// Prints a TSV row for each case and contestant: nanoseconds of CPU time an element, in the best round.
// Contestants take turns within each round, and every loaded object is checked. Buffers and heap pages are warm.
//
// `std::vector<double>` is the yardstick for flat data: ustream saves and loads it by one copy and its checksum.
#include <malloc.h>
#include <ustream.h>

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <memory>

#include "peers.h"

namespace {

constexpr int rounds = 9, flat = 2'000'000, many = 100'000;
std::vector<std::string> chosen;
int status = 0;

struct Ustream {
    static constexpr const char* name = "ustream";
    std::string bytes;

    template <class Root> void save(const Root& root) {
        bytes.clear();
        ustream::Uostream out(bytes);
        out << root;
        out.close();
    }
    template <class Root> Root* load() { return ustream::load<Root>(bytes); }
};

double cpu_ns() {
    timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

template <class Contestant> struct Timed {
    Contestant contestant;
    double save = 1e18, load = 1e18;

    template <class Root> void run(const Root& root) {
        // Makes malloc merge its free chunks now, and not on this contestant's time.
        void* volatile large = std::malloc(1 << 20);
        std::free(large);
        const double start = cpu_ns();
        contestant.save(root);
        const double saved = cpu_ns();
        const std::unique_ptr<Root> copy(contestant.template load<Root>());
        load = std::min(load, cpu_ns() - saved), save = std::min(save, saved - start);
        if (!(copy->all == root.all)) std::fprintf(stderr, "%s has loaded a wrong copy\n", Contestant::name), status = 1;
    }
    void print(const char* name, int count) const {
        std::printf("%s\t%s\t%.2f\t%.2f\n", name, Contestant::name, save / count, load / count);
    }
};

// `add` puts element `i` into the container.
template <class Peer, class Root, class Add> void compare(const char* name, int count, Add add, Root root = {}) {
    if (!chosen.empty() && std::find(chosen.begin(), chosen.end(), name) == chosen.end()) return;
    for (int i = 0; i < count; ++i) add(root.all, i);
    Timed<Ustream> ours;
    Timed<Peer> peer;
    for (int round = 0; round < rounds; ++round) ours.run(root), peer.run(root);
    ours.print(name, count), peer.print(name, count);
}

// Half of these fit inside a std::string.
std::string word(int i) { return (i % 2 ? "word " : "a much longer word, number ") + std::to_string(i); }
QString qword(int i) { return QString::fromStdString(word(i)); }

}  // namespace

int main(int argc, char** argv) {
    chosen.assign(argv + 1, argv + argc);
    // One heap, which never gives pages back.
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    std::puts("case\tcontestant\tsave ns\tload ns");

    const auto number = [](auto& all, int i) { all.push_back(i); };
    compare<BoostArchive, StdDoubles>("std::vector<double>", flat, number);
    compare<BoostArchive, BoostDoubles>("vector<double>", flat, number);
    compare<BoostArchive, BoostStrings>("vector<string>", many, [](auto& all, int i) { all.push_back(word(i)); });
    compare<BoostArchive, BoostSmallVectors>("small_vector<int>", many, [](auto& all, int i) { all.emplace_back(i % 6, i); });
    compare<BoostArchive, BoostOptionals>("optional<int>", many, [](auto& all, int i) { all.push_back(boost::make_optional(i % 4 > 0, i)); });
    compare<BoostArchive, BoostDeque>("deque<int>", many, number);
    compare<BoostArchive, BoostList>("list<Point>", many, [](auto& all, int i) { all.push_back({i, 0.5 * i, 2.0}); });
    compare<BoostArchive>("circular_buffer<int>", many, number, BoostRing{boost::circular_buffer<int>(many)});
    compare<BoostArchive, BoostMap>("map<int,string>", many, [](auto& all, int i) { all[i] = word(i); });
    compare<BoostArchive, BoostFlatMap>("flat_map<int,double>", many, [](auto& all, int i) { all[i] = i; });
    compare<BoostArchive, BoostHashMap>("unordered_map<string,int>", many, [](auto& all, int i) { all[word(i)] = i; });

    compare<QtStream, QtDoubles>("QList<double>", flat, number);
    // An element is four characters, which is as large as a double.
    compare<QtStream, QtText>("QString", flat, [](auto& all, int i) { all += QString::number(1000 + i % 9000); });
    compare<QtStream, QtStrings>("QList<QString>", many, [](auto& all, int i) { all.push_back(qword(i)); });
    compare<QtStream, QtContacts>("QList<Contact>", many, [](auto& all, int i) { all.push_back({i, qword(i), QList<int>(i % 6, i)}); });
    compare<QtStream, QtMap>("QMap<int,QString>", many, [](auto& all, int i) { all[i] = qword(i); });
    compare<QtStream, QtHash>("QHash<QString,int>", many, [](auto& all, int i) { all[qword(i)] = i; });
    return status;
}
