// Threads share the meta objects and their caches. They start together, so that they race to fill them.
#include "ledger.h"
#include "testing.h"

#include <ustream.h>

#include <atomic>
#include <thread>

using namespace metart;

constexpr int threadCount = 6, rounds = 20;

// Whether all went right. doctest's checks would order the threads, and so hide races.
static bool work(int thread, const Ledger& shared) {
    const std::string name = "thread " + std::to_string(thread);
    bool isRight = true;
    for (int round = 0; round < rounds; ++round) {
        const Klass klass = getClass("Ledger");
        Object ledger = klass.create();
        ledger.call("pay", 10L);
        ledger.call("pay", thread, "converted");
        klass.method("refund").bind<void(long)>()(ledger.address(), 3);
        ledger.set("owner", name);
        isRight &= number(ledger.call("total")) == 7 + thread && text(ledger.call("title")) == name;
        isRight &= number(ledger.field("entries")[2].call("worth")) == -3 && number(ledger.field("notes").call("at", "none")) == 1;
        isRight &= has(ledger.str(), "converted") && errorOf([&] { ledger.call("totl"); }).kind() == METART_NOT_FOUND;

        const Object copy = ustream::load(ustream::dump(ledger));
        isRight &= copy.as<const Ledger&>().total() == 7 + thread && ustream::equal(ledger, copy);
        isRight &= std::unique_ptr<Ledger>(ustream::clone(shared))->total() == 5 && number(ref(shared).call("total")) == 5;
    }
    return isRight;
}

TEST_CASE("threads look up, call, print, save and load at once") {
    Ledger shared;
    shared.pay(8), shared.refund(3);
    std::atomic<int> started{0}, right{0};
    std::vector<std::thread> threads;
    for (int thread = 0; thread < threadCount; ++thread) {
        threads.emplace_back([&, thread] {
            for (++started; started < threadCount;) std::this_thread::yield();
            right += work(thread, shared);
        });
    }
    for (std::thread& thread : threads) thread.join();
    CHECK(right == threadCount);
}
