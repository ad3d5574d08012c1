#include "frames.h"

#include <cstdlib>
#include <future>
#include <thread>
#include <utility>

extern "C" void call_from_c(void (*callback)(void));

#define APART __attribute__((noinline))

namespace frames {
namespace {

std::string events;

APART void note(const char* event) { events += events.empty() ? event : std::string(" ") + event; }

struct Local {
    ~Local() { note("destroyed"); }
};

APART void noexceptFrame(Callback callback) noexcept {
    Local local;
    callback();
    note("continued");
}

inline __attribute__((always_inline)) void withLocal(Callback callback) {
    Local local;
    callback();
    note("continued");
}

APART void inliningFrame(Callback callback) noexcept { withLocal(callback); }

APART void tryingFrame(Callback callback) noexcept {
    try {
        withLocal(callback);
    } catch (const Refusal&) {
        note("caught");
    }
}

APART void handlingFrame(Callback callback) noexcept {
    try {
        withLocal(callback);
    } catch (const std::exception&) {
        note("caught");
    }
}

APART void frameAroundRollback(Callback callback) noexcept {
    rollsBack(callback);
    note("returned");
}

Callback comparing;

}  // namespace

std::string trace() { return std::exchange(events, {}); }

Callback same(Callback callback) { return callback; }
void refuse(int code) { throw Refusal{code}; }

APART void plain(Callback callback) { withLocal(callback); }

void nested(Callback callback) {
    Local local;
    plain(callback);
}

APART void rollsBack(Callback callback) {
    try {
        plain(callback);
    } catch (...) {
        note("rollback");
        throw;
    }
}

void catchesOther(Callback callback) {
    try {
        plain(callback);
    } catch (int) {
        note("caught");
    }
}

void catchesAll(Callback callback) {
    try {
        plain(callback);
    } catch (...) {
        note("caught");
    }
}

void catchesStandard(Callback callback) {
    try {
        plain(callback);
    } catch (const std::exception& thrown) {
        note(thrown.what());
    }
}

void catchesRefusal(Callback callback) {
    try {
        plain(callback);
    } catch (const Refusal& refusal) {
        note(std::to_string(refusal.code).c_str());
    }
}

void throughFuture(Callback callback) { std::async(std::launch::async, plain, callback).get(); }

void isNoexcept(Callback callback) noexcept { withLocal(callback); }
void noexceptInside(Callback callback) { noexceptFrame(callback); }
void noexceptInlined(Callback callback) { inliningFrame(callback); }
void noexceptWithTry(Callback callback) { tryingFrame(callback); }
void noexceptWithHandler(Callback callback) { handlingFrame(callback); }
void noexceptAroundRollback(Callback callback) { frameAroundRollback(callback); }

void inDestructor(Callback callback) {
    struct Calls {
        Callback callback;
        ~Calls() { plain(callback); }
    } calls{callback};
}

void throughC(Callback callback) {
    Local local;
    call_from_c(callback);
    note("continued");
}

void throughQsort(Callback callback) {
    Local local;
    int numbers[] = {3, 1, 2};
    comparing = callback;
    std::qsort(numbers, 3, sizeof(int), [](const void*, const void*) { return comparing(), 0; });
    note("continued");
}

void throwsAfterC(Callback callback) {
    throughC(callback);
    throw Refusal{9};
}

void onThread(Callback callback) { std::thread(plain, callback).join(); }

Made::Made(Callback callback) { noexceptFrame(callback); }
Made::~Made() { note("unmade"); }
int Made::direct(Callback callback) { return noexceptFrame(callback), 1; }

Made makesObject(Callback callback) { return Made(callback); }

}  // namespace frames
