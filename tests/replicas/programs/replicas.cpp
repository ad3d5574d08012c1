#include "depot.h"
#include "testing.h"

#include <metart/replica.h>
#include <poll.h>

namespace {

struct Pair {
    static std::string nextAddress() {
        static int count = 0;
        metart::load(std::getenv("MODULE"));
        return std::getenv("ADDRESS") + std::to_string(++count);
    }
    std::string address = nextAddress();
    metart::Replica a = metart::replica(address, metart::getClass("Depot"), "north", 3);
    metart::Replica b = metart::replica(address);
};

template <class Action>
metart_error_kind kindOf(Action action) {
    try {
        action();
    } catch (const metart::Error& error) {
        return error.kind();
    }
    return METART_OTHER;
}

}  // namespace

TEST_CASE_FIXTURE(Pair, "calls, fields and containers") {
    CHECK(a.call("note", std::string("pear")).as<int>() == 1);
    const metart::Replica before = b.get("total");
    a.set("grade", Grade::high), a.set("door", Spot{1, 2}), a.call("add", 5);
    a.get("places").setAt("gate", Spot{3, 4});
    b.get("places")["gate"].call("move", 1);
    b.get("weights").call("push_back", 0.5);
    CHECK(b.get("name").as<std::string>() == "north");
    CHECK(b.get("grade").as<Grade>() == Grade::high);
    CHECK(before.as<int>() == 0);
    CHECK(a.get("weights").size() == 1);
    CHECK(a.read([](metart::Ref local) { return local.as<const Depot&>().places.at("gate").x; }) == 4);

    int amount = 0;
    std::vector<std::string> texts;
    b.call("drain", amount, texts);
    CHECK((amount == 5 && texts == std::vector<std::string>{"pear"}));
    CHECK(kindOf([&] { a.call("withdraw", 9); }) == METART_EXCEPTION);
    CHECK(kindOf([&] { a.reader().call("add", 1); }) == METART_CONST);
}

TEST_CASE_FIXTURE(Pair, "a part is an argument, and a local object goes by value") {
    const metart::Replica tea = a.call("stack", "tea", 2);
    Crate local("rice", 1);
    a.call("adopt", &local);
    a.get("straps").call("push_back", Strap());
    a.get("straps")[0].set("first", tea);
    b.get("straps")[0].get("first").call("fill", 3);
    CHECK(tea.get("weight").as<int>() == 5);
    CHECK(b.call("find", "none").isNull());
    CHECK(local.next == nullptr);
}

TEST_CASE_FIXTURE(Pair, "locks, batches and divergence") {
    metart::Block lock = a.locked(std::chrono::milliseconds(1));
    b.call("add", 1);
    CHECK(kindOf([&] { a.call("add", 100); }) == METART_LOCK_LOST);
    CHECK(kindOf([&] { lock.end(); }) == METART_LOCK_LOST);
    metart::Block batch = a.batched();
    for (int count = 0; count < 9; ++count) a.call("add", 1);
    batch.end();
    a.snapshot();
    CHECK(b.call("sum").as<int>() == 10);
    a.call("roll"), a.verify();
    CHECK(kindOf([&] { b.call("sum"); }) == METART_DIVERGED);
}

TEST_CASE_FIXTURE(Pair, "an observer, through poll") {
    std::vector<std::string> seen;
    const metart::Subscription subscription = b.observe([&](const metart::Update& update) {
        seen.push_back(update.description);
        if (update.name == "total") throw std::logic_error("mine");
    });
    a.call("note", "pear");
    pollfd waiting{metart::eventDescriptor(), POLLIN, 0};
    while (seen.empty()) REQUIRE((::poll(&waiting, 1, 180000) == 1 && metart::poll() <= 1));
    a.set("total", 3);
    CHECK_THROWS_AS(metart::poll(std::chrono::minutes(3)), std::logic_error);
    CHECK(seen == std::vector<std::string>{"1: call note(\"pear\")", "2: set total(3)"});
}
