// Loads the modules that it is given, then reads a Gauge from many threads. Prints any error.
#include <metart.h>

#include <cstdlib>
#include <iostream>
#include <thread>

#ifdef KEEP
METART_KEEP(gauge);
#endif

int main(int argc, char** argv) try {
    metart::Require required;
    if (const char* minor = std::getenv("MINOR")) required = required.version(2, std::atoi(minor));
    if (const char* pinned = std::getenv("SIGNATURE")) required = required.signature(std::strtoull(pinned, nullptr, 10));
    std::atomic<int> total{0};
    const auto work = [&] {
        for (int at = 1; at < argc; ++at) metart::load(argv[at], required);
        for (int round = 0; round < 100; ++round) {
            const metart::Object gauge = metart::getClass("Gauge").create();
            total += gauge.call("read", 1).as<int>() + gauge.call("read", 1L).as<int>() - 82;
        }
    };
    std::vector<std::thread> threads(std::getenv("THREADS") ? 8 : 0);
    for (std::thread& thread : threads) thread = std::thread(work);
    work();
    for (std::thread& thread : threads) thread.join();
    std::cout << "off by " << total << ", signature " << metart::getClass("Gauge").module().signature() << '\n';
} catch (const metart::Error& error) {
    std::cout << error.what() << '\n';
    return 1;
}
