// Each call is made three times: the first fills the cache, and the others use it.
#include "meter.h"
#include "testing.h"

using namespace metart;

constexpr int rounds = 3;

TEST_CASE("a repeated call skips the thunk, unless the build checks the types of calls") {
    Meter meter;
    const Method method = getClass("Meter").method("caller");
    void *thunk = nullptr, *byName = nullptr, *byMethod = nullptr;
    method.invoke(static_cast<void*>(&meter), static_cast<void**>(nullptr), static_cast<void*>(&thunk));
    for (int round = 0; round < rounds; ++round) {
        byName = ref(meter).call("caller").as<void*>();
        byMethod = method.invoke(ref(meter)).as<void*>();
    }
    void* const bound = method.bind<void*()>()(&meter);
#ifdef EXPECT_THUNK
    CHECK(byName == thunk && byMethod == thunk && bound == thunk);
#else
    CHECK(byName != thunk && byMethod != thunk && bound != thunk);
#endif
}

TEST_CASE("results and arguments agree with C++") {
    Meter meter;
    const Ref it = ref(meter);
    for (int round = 0; round < rounds; ++round) {
        meter.total = round;
        CHECK(it.call("isAbove", 1).as<bool>() == meter.isAbove(1));
        CHECK(it.call("narrowed", 0x18000 + round).as<long>() == meter.narrowed(0x18000 + round));
        CHECK(it.call("flipped", Unit::foot).as<Unit>() == Unit::below);
        const signed char byte = -7;
        const unsigned short word = 65535;
        CHECK(it.call("widened", byte, word, true).as<long>() == meter.widened(byte, word, true));
        CHECK(it.call("mixed", 1, 2.5f, 3L, 4.5, 5, 6, 7, 8, round).as<double>() == meter.mixed(1, 2.5f, 3L, 4.5, 5, 6, 7, 8, round));
        CHECK(&it.call("reference").as<int&>() == &meter.total && it.call("self").as<const Meter*>() == &meter);
        CHECK(it.call("range").as<Range>().low == round && text(it.call("label")) == meter.label());
        CHECK(it.call("third", 4.5f).as<float>() == 1.5f);
    }
}

TEST_CASE("each base gets its own this, and virtual calls reach the override") {
    Meter meter;
    Scaled plain;
    const Method scale = getClass("Scaled").method("scale");
    for (int round = 1; round <= rounds; ++round) {
        CHECK(number(ref(meter).call("rank")) == 2 && number(ref(meter).call("Named::rank")) == 1);
        CHECK(ref(meter).call("halved").as<float>() == 2.5f && number(ref(meter).call("next")) == round);
        CHECK(scale.invoke(ref(meter), 2.0).as<double>() == 13 && scale.invoke(ref(plain), 2.0).as<double>() == 2);
        CHECK(scale.bind<double(double)>()(static_cast<Scaled*>(&meter), 2.0) == 13);
    }
}

TEST_CASE("the optimiser sees what a call reads and writes") {
    Meter meter;
    const auto add = getClass("Meter").method("add").bind<void(int)>();
    long sum = 0;
    for (int round = 0; round < 100; ++round) {
        int out = 0, offset = round;
        meter.total = round;
        ref(meter).call("add", 1);
        add(&meter, 2);
        sum += meter.total;
        meter.total = 1;
        ref(meter).call("read", out, &offset);
        sum += out;
    }
    CHECK(sum == 2 * 4950 + 400);
}

TEST_CASE("an exception becomes an error") {
    Meter meter;
    const auto bound = getClass("Meter").method("checked").bind<int(int)>();
    for (int round = 0; round < rounds; ++round) {
        CHECK(number(ref(meter).call("checked", round)) == round && bound(&meter, round) == round);
        FAILS(ref(meter).call("checked", -1), METART_EXCEPTION, "negative");
        FAILS(bound(&meter, -1), METART_EXCEPTION, "negative");
    }
}
