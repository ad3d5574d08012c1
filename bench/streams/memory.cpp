// Prints, in the `bytes` column, how far resident memory rises above the graph while it is saved to a
// file, and above the graph and its bytes while it is loaded. For bulk data that is in all, and else
// for each object.
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>
#include <ustream.h>

#include <cstdio>
#include <fstream>

#include "others.h"
#include "workloads.h"

using namespace workloads;

namespace {

double status(const std::string& key) {
    std::ifstream file("/proc/self/status");
    std::string word;
    while (file >> word && word != key) {}
    double kilobytes = 0;
    file >> kilobytes;
    return 1024 * kilobytes;
}

// Returns the resident size, which is the peak from now on.
double reset_peak() {
    malloc_trim(0);
    std::ofstream("/proc/self/clear_refs") << 5;
    return status("VmRSS:");
}

// In a process of its own, so that it finds nothing that an earlier one has left.
template <class Action>
void apart(Action action) {
    if (fork() == 0) action(), std::fflush(stdout), _exit(0);
    int code = 0;
    if (wait(&code) < 0 || code != 0) std::exit(1);
}

template <class Root>
void measure(const char* name, Root* (*build)(std::size_t), std::size_t items, std::size_t objects) {
    const std::filesystem::path path = "memory.ust";
    apart([&] {
        ustream::dump(build(10));
        const Root* root = build(items);
        const double before = reset_peak();
        (ustream::Uostream(path) << root).close();
        std::printf("%s-save-memory\tustream\t0\t0\t%.0f\n", name, (status("VmHWM:") - before) / objects);
    });
    apart([&] {
        ustream::clone(build(10));
        const double before = reset_peak();
        Root* root = nullptr;
        ustream::Uistream(path) >> root;
        const double peak = status("VmHWM:") - before - double(file_size(path));
        const double held = reset_peak() - before;
        std::printf("%s-load-memory\tustream\t0\t0\t%.0f\n", name, std::max(0.0, peak - held) / objects);
    });
}

}  // namespace

// Each entry of the index leads into the list.
others::Lru* build_lru(std::size_t items) {
    auto* lru = new others::Lru;
    for (int at = 0; at < int(items); ++at) lru->index[int(at * 2654435761u)] = lru->order.insert(lru->order.end(), {at, at});
    return lru;
}

int main() {
    const std::size_t items = 2'000'000;
    measure("tree", build_tree, items, items);
    measure("graph", build_graph, items, items);
    measure("scene", build_scene, items, items);
    measure("iterators", build_lru, items, items);
    measure("records", build_table, items, 1);
    measure("mesh", build_mesh, 5'000'000, 1);
}
