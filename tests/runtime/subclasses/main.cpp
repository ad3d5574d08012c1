// Subclasses and callbacks from C++, by name.
#include "garden.h"
#include "testing.h"

#include <metart.h>

using garden::Fern;
using garden::Rose;
using metart::Invocation;

namespace {

template <class... Args>
metart::Value call(const std::string& name, Args&&... args) {
    return metart::getFunction("garden::" + name)(std::forward<Args>(args)...);
}

metart::Subclass visitor(std::vector<metart::Override> overrides) {
    overrides.insert(overrides.begin(), {"name", [] { return "mine"; }});
    return metart::Subclass(metart::getClass("garden::Visitor"), overrides);
}

std::string tour(const metart::Subclass& subclass) {
    const metart::Object object = subclass.create();
    return call("tour", object).as<std::string>();
}

template <class Action>
std::string refusal(Action action) try {
    action();
    return "accepted";
} catch (const metart::Error& error) {
    return error.what();
}

#define CHECK_REFUSED(expression, words) CHECK_MESSAGE(refusal([&] { expression; }).find(words) != std::string::npos, refusal([&] { expression; }))

int negated(int number) { return -number; }
long widened(long number) noexcept { return number + 100; }

}  // namespace

TEST_CASE("an override is picked by its parameters or by its signature") {
    CHECK(tour(visitor({})) == "mine 3 5");
    CHECK(tour(visitor({{"visit", [](const Fern& fern) { return fern.fronds * 10; }}})) == "mine 3 50");
    CHECK(tour(visitor({{"visit", [](metart::Ref plant) { return plant.klass().name().size(); }}})) == "mine 12 12");
    CHECK(tour(visitor({{"visit(const garden::Rose&)", [](Invocation& it) { return it[0].get("thorns"); }},
                        {"visit(const garden::Fern&)", [](Invocation&) { return 0; }}})) == "mine 3 0");
}

TEST_CASE("an override reaches the base") {
    CHECK(tour(visitor({{"visit", [](Invocation& it) { it.callBase(); }}})) == "mine 3 5");
    const auto oneMore = [](Invocation& it, metart::Ref plant) { return it.self().call("garden::Visitor::visit", plant).as<int>() + 1; };
    CHECK(tour(visitor({{"visit", oneMore}})) == "mine 4 6");
}

TEST_CASE("a mistake is named") {
    CHECK_REFUSED(metart::Subclass(metart::getClass("garden::Visitor"), {}), "name() const");
    CHECK_REFUSED(visitor({{"vist", [] {}}}), "no virtual method `vist`");
    CHECK_REFUSED(visitor({{"visit", [](int, int) { return 0; }}}), "visit(const Rose& rose)");
    CHECK_REFUSED(tour(visitor({{"visit", [](const Rose&) {}}})), "the result of");
    CHECK_REFUSED(tour(visitor({{"name", [](Invocation& it) { it.callBase(); }}})), "has no implementation");
    CHECK_REFUSED(call("thornsOfPick", visitor({{"pick", [] { return Rose(); }}}).create(2).cast(metart::getClass("garden::Visitor"))), "dangle");
    CHECK_REFUSED(call("apply", [](int, int) { return 0; }, 1), "std::function");
}

TEST_CASE("a new object that an override returns belongs to the library") {
    const metart::Object object = visitor({{"pick", [] { return metart::getClass("garden::Rose").create(); }}}).create();
    CHECK(call("thornsOfPick", object).as<int>() == 3);
}

TEST_CASE("an object keeps its state until the library deletes it") {
    const auto visits = std::make_shared<int>(0);
    using Visits = std::shared_ptr<int>;
    const metart::Subclass counting = visitor({{"visit", [](Invocation& it) { return ++*it.state<Visits>(); }}});
    const metart::Object gardener = metart::getClass("garden::Gardener").create();
    gardener.call("hire", counting.createWith(visits, 7));
    const metart::Value hired = gardener.call("current");
    CHECK(call("tour", hired).as<std::string>() == "mine 1 2");
    CHECK(hired.get("level").as<int>() == 7);
    CHECK(metart::stateOf<Visits>(hired) == visits);
    CHECK_REFUSED(metart::stateOf<int>(hired), "no state of this type");
    const int ended = garden::Visitor::ended;
    gardener.call("dismiss");
    CHECK((garden::Visitor::ended == ended + 1 && visits.use_count() == 1));
}

TEST_CASE("any callable stands for a std::function or a function pointer") {
    for (const std::string name : {"apply", "applyPointer"}) {
        int more = 5;
        CHECK(call(name, [](int it) { return it + 1; }, 1).as<int>() == 2);
        CHECK(call(name, [&](metart::Ref it) { return it.as<int>() + more; }, 1).as<int>() == 6);
        CHECK(call(name, [owned = std::make_unique<int>(8)](long it) mutable { return it + ++*owned; }, 1).as<int>() == 10);
        CHECK(call(name, negated, 1).as<int>() == -1);
        CHECK(call(name, &widened, 1).as<int>() == 101);
        CHECK(call(name, std::function<long(long)>(widened), 1).as<int>() == 101);
        CHECK(call(name, metart::getFunction("garden::twice"), 4).as<int>() == 8);
    }
    const auto label = [](std::string_view name, const Rose* rose) { return std::string(name) + (rose ? "!" : "?"); };
    CHECK(call("label", label).as<std::string>() == "rose?");
}

TEST_CASE("user data is passed on, or left out") {
    int data = 30;
    CHECK(call("applyWithData", [](void* it, int more) { return *static_cast<int*>(it) + more; }, &data, 1).as<int>() == 31);
    CHECK(call("applyWithData", [](int it) { return it * 7; }, nullptr, 2).as<int>() == 14);
}

TEST_CASE("a field keeps its callable") {
    const auto token = std::make_shared<int>(100);
    metart::Object gardener = metart::getClass("garden::Gardener").create();
    gardener.set("onWater", [token](int litres) { return *token + litres; });
    gardener.set("measure", [more = 1000](int) { return more; });
    CHECK(gardener.call("water", 1).as<int>() == 1101);
    gardener.set("measure", metart::Closure([](int) { return 0; }));
    CHECK_REFUSED(gardener.call("water", 1), "is gone");
    gardener.reset();
    CHECK(token.use_count() == 1);
}

TEST_CASE("a callable that the library returns can be called") {
    CHECK(call("adder", 3)(4).as<int>() == 7);
    CHECK(call("doubler")(4).as<int>() == 8);
}
