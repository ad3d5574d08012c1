// A library that calls back. Its second release rings once too seldom.
#pragma once
#include <functional>
#include <stdexcept>
#include <string>
#include <thread>

#ifndef RELEASE
#define RELEASE 1
#endif

struct Cracked {
    int strokes;
};

struct Stroke {
    int number;
    std::string tone = "ding";
};

struct Ear {
    explicit Ear(int patience = 0) : patience(patience) {}
    virtual ~Ear() = default;
    virtual bool heard(const Stroke&, double) { return true; }
    virtual void heard(const char*) {}
    virtual int silence() = 0;
    int patience;
};

struct Bell {
    ~Bell() {
        if (onEnd) onEnd();
    }
    int ring(Ear& ear, int times) {
        int count = 0;
        while (count < times - (RELEASE - 1) && ear.heard(Stroke{++count}, 0.5)) {}
        ear.heard("done");
        return count + ear.silence();
    }
    std::function<void()> onEnd;
};

inline int twice(int number) { return 2 * number; }
inline int apply(std::function<int(int)> function, int number) { return function(number); }
inline int applyPointer(int (*function)(int)) { return function(10); }
inline int adjusted(std::function<void(int&)> function) {
    int number = 1;
    function(number);
    return number;
}
inline auto doubler() -> int (*)(int) { return twice; }
inline std::function<int(int)> adder(int more) { return [more](int it) { return it + more; }; }
inline void crack() { throw Cracked{7}; }
inline int strokesUntilCracked(std::function<void()> function) try {
    return function(), 0;
} catch (const Cracked& cracked) {
    return cracked.strokes;
}
inline void ringElsewhere(Ear& ear) {
    std::thread([&] { ear.heard("far"); }).join();
}
