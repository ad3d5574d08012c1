#include "modern.h"

#include "testing.h"

using namespace metart;

TEST_CASE("C++23 classes can be called") {
    Object version = getClass("modern::Version").create();
    CHECK(version.call("operator==", version).as<bool>() && number(version.get("minor")) == 2);
    CHECK(version.call("operator<=>", version).as<std::strong_ordering>() == 0);
    CHECK(number(version.call("operator[]", 2, 3)) == 6 && number(version.call("scaled", 7)) == 7);
    CHECK(!version.klass().method("early").callable());
    CHECK(version.klass().field("text").type().name() == "std::u8string");

    Object uses = getClass("modern::Uses").create();
    CHECK(number(uses.field("choice").call("pick")) == 2 && !uses.field("choice").klass().method("whole").callable());
    CHECK(number(uses.field("five").call("get")) == 5 && number(getVariable("modern::counter").get()) == 4);
}
