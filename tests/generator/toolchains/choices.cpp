// Each call by name is compared with the same call in C++.
#include "choices.h"

#include "testing.h"

using namespace metart;

template <class T>
void compare(const char* name) {
    T direct(0);
    Object cell = getClass(name).create(0);
    CHECK(number(cell.get("origin")) == direct.origin);
    CHECK(cell.call("grade").as<double>() == direct.grade());
    CHECK(number(cell.call("take", 1)) == direct.take(1));
    CHECK(number(cell.call("inner")) == direct.viaInner());
}

TEST_CASE("defaults and constraints agree with C++") {
    Defaults defaults;
    const std::pair<const char*, int> calls[] = {{"comma", 3}, {"logic", 0}, {"member", 6}, {"nested", 2}, {"counted", 5}};
    for (const auto& call : calls) {
        events = 0;
        CHECK(number(ref(defaults).call(call.first)) + number(ref(defaults).call(call.first)) == 2 * call.second && events == 2);
    }
    CHECK(number(ref(defaults).call("pure")) == defaults.pure());
    CHECK(number(getClass("PlainReader").method("scale")(2)) == PlainReader::scale(2));
    CHECK(getFunction("shift")(1L).as<long>() == shift(1L));
    compare<Real>("Real");
    compare<Natural>("Natural");
    compare<Whole>("Whole");
}
