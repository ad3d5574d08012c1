#include "testing.h"

using namespace metart;

TEST_CASE("C functions and structs can be used") {
    Value made = getFunction("counter_new")(2);
    CHECK(number(getFunction("counter_add")(made, 3)) == 5 && number(getVariable("counters_alive").get()) == 1);
    getFunction("counter_free")(made);
    // The library frees it, so it must come from malloc.
    getFunction("counter_free")(getClass("counter").create().release());
}
