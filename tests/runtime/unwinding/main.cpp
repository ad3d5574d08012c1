// An error in a callback, on its way back through each kind of frame.
#include "frames.h"
#include "testing.h"

#include <metart.h>

namespace {

struct Own : std::runtime_error {
    Own() : std::runtime_error("own") {}
};

std::string reported;

const metart::Closure& failing() {
    static const metart::Closure closure([] { throw Own(); });
    metart_set_error_reporter([](const metart_error* error) { reported += metart::Error(error).exceptionType(); });
    return closure;
}

// The trace, and then how the call has ended.
template <class Call>
std::string outcome(Call call) {
    std::string end;
    try {
        call();
    } catch (const Own&) {
        end = ", failed";
    }
    return frames::trace() + end + (std::exchange(reported, {}).empty() ? "" : ", reported");
}

std::string through(const std::string& function) {
    return outcome([&] { metart::getFunction("frames::" + function)(failing()); });
}

void throwsOwn() { throw Own(); }

}  // namespace

TEST_CASE("an exception unwinds the library, and reaches the caller as itself") {
    CHECK(through("plain") == "destroyed, failed");
    CHECK(through("nested") == "destroyed destroyed, failed");
    CHECK(through("rollsBack") == "destroyed rollback, failed");
    CHECK(through("catchesOther") == "destroyed, failed");
}

TEST_CASE("the library may catch it") {
    CHECK(through("catchesAll") == "destroyed caught");
    CHECK(through("catchesStandard") == "destroyed own");
    CHECK(through("noexceptWithHandler") == "destroyed caught");
    metart::getFunction("frames::catchesRefusal")([] { throw frames::Refusal{4}; });
    CHECK(frames::trace() == "destroyed 4");
}

TEST_CASE("a library's exception passes through a callback as its own class") {
    const auto refuse = [] { metart::getFunction("frames::refuse")(5); };
    metart::getFunction("frames::catchesRefusal")(refuse);
    CHECK(frames::trace() == "destroyed 5");
    try {
        metart::getFunction("frames::plain")(refuse);
        FAIL("nothing was thrown");
    } catch (const metart::Error& error) {
        CHECK(error.thrown().get("code").as<int>() == 5);
        CHECK(error.exceptionWhat() == "{code = 5}");
        CHECK_THROWS_AS(std::rethrow_exception(error.exception()), frames::Refusal);
    }
    frames::trace();
}

TEST_CASE("where it cannot be thrown, the outer call fails as it returns") {
    for (const char* function : {"isNoexcept", "noexceptInside", "noexceptInlined", "noexceptWithTry", "inDestructor", "throughC", "throughQsort"})
        CHECK_MESSAGE(through(function) == "continued destroyed, failed", std::string(function));
    CHECK(through("noexceptAroundRollback") == "continued destroyed returned, failed");
    CHECK(through("throwsAfterC") == "continued destroyed, failed, reported");
}

TEST_CASE("with no outer call it is reported") {
    CHECK(through("onThread") == "continued destroyed, reported");
#ifndef _LIBCPP_VERSION
    CHECK(through("throughFuture") == "destroyed, failed");
#endif
}

TEST_CASE("each way of calling delivers a deferred error, and destroys the result") {
    const frames::Callback callback = metart::getFunction("frames::same")(failing()).as<frames::Callback>();
    const metart::Klass made = metart::getClass("frames::Made");
    const metart::Object object = made.create();
    const auto method = made.method("direct").bind<int(frames::Callback)>();
    const auto function = metart::getFunction("frames::makesObject").bind<frames::Made(frames::Callback)>();
    for (int repeat = 0; repeat < 3; ++repeat) {
        CHECK(outcome([&] { object.call("direct", +callback); }) == "continued destroyed, failed");
        CHECK(outcome([&] { method(object.address(), callback); }) == "continued destroyed, failed");
        CHECK(outcome([&] { function(nullptr, callback); }) == "continued destroyed unmade, failed");
        CHECK(outcome([&] { made.create(+callback); }) == "continued destroyed unmade, failed");
    }
    CHECK(outcome([&] { frames::plain(callback); }) == "destroyed, failed");
    CHECK(outcome([&] { frames::throughC(callback); }) == "continued destroyed, reported");
    CHECK(outcome([&] { metart::getFunction("frames::plain")(metart::Closure(throwsOwn)); }) == "destroyed, failed");
}

TEST_CASE("a call within a later callback does not take the error") {
    frames::trace();
    int calls = 0, succeeded = 0;
    const auto failsFirst = [&] {
        if (++calls == 1) throw Own();
        metart::getFunction("frames::trace")();
        ++succeeded;
    };
    CHECK(outcome([&] { metart::getFunction("frames::throughQsort")(failsFirst); }) == "continued destroyed, failed");
    CHECK((succeeded > 0 && succeeded == calls - 1));
}
