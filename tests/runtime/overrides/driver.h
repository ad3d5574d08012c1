// The start of the program that derives from each class in both ways.
#include "random.h"

#include <metart.h>

#include <algorithm>
#include <cstdio>

#define FORWARD(name) static_cast<decltype(name)&&>(name)

int agreed = 0, wrong = 0;
long lines = 0;

// The library deletes the object, through a different base each time.
template <class Make>
std::string traceOf(Make make) {
    trace.clear(), parts.clear(), tags = 0, whole = 1, real = 2, words = std::string(30, 'w');
    make();
    for (const Part& part : parts) part.exercise(part.address);
    const Part& deleter = parts[agreed % parts.size()];
    deleter.destroy(deleter.address);
    note(Counted::alive);
    return trace;
}

template <class Compiled>
void compare(const char* base, const std::vector<metart::Override>& overrides) {
    const std::string expected = traceOf([] { return new Compiled(); });
    const std::string got = traceOf([&] { metart::Subclass(metart::getClass(base), overrides).create().release(); });
    lines += std::count(got.begin(), got.end(), '\n');
    ++(got == expected ? agreed : wrong);
    if (got != expected) std::printf("%s, compiled:\n%s\n%s, at run time:\n%s\n", base, expected.c_str(), base, got.c_str());
}

inline int finish() {
    std::printf("%d classes agreed and %d did not, over %ld lines\n", agreed, wrong, lines);
    return wrong > 0 || lines < 100;
}

