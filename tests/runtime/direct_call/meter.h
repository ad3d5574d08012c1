// Methods with each kind of result and argument that travels in registers.
#pragma once

#include <stdexcept>
#include <string>

enum class Unit : signed char { below = -1, metre, foot };

struct Named {
    virtual ~Named() = default;
    virtual int rank() const { return 1; }
    long id = 3;
};

struct Scaled {
    virtual ~Scaled() = default;
    virtual double scale(double value) const { return value; }
    float halved() const { return factor / 2; }
    float factor = 5;
};

struct Counted {
    int next() { return ++count; }
    int count = 0;
};

struct Range {
    int low;
    float high;
};

struct Meter : Named, Scaled, virtual Counted {
    int rank() const override { return 2; }
    double scale(double value) const override { return value * factor + id; }

    void add(int amount) { total += amount; }
    bool isAbove(int limit) const { return total > limit; }
    short narrowed(int value) const { return static_cast<short>(value); }
    Unit flipped(Unit unit) const { return unit == Unit::below ? Unit::foot : Unit::below; }
    long widened(signed char byte, unsigned short word, bool flag) const { return byte * 1000000L + word * 10L + flag; }
    // The last two arguments go on the stack.
    double mixed(int a, float b, long c, double d, int e, int f, int g, int h, int i) const { return a + b * c + d * e + f * g + h * i; }
    int& reference() { return total; }
    const Meter* self() const { return this; }
    void read(int& out, const int* offset) const { out = total + *offset; }
    Range range() const { return {total, factor}; }
    std::string label() const { return "a label too long for the string itself: " + std::to_string(total); }
    int checked(int value) const { return value < 0 ? throw std::out_of_range("negative") : value; }
    static float third(float value) { return value / 3; }

    // Tells a call through the thunk from a direct one.
    __attribute__((noinline)) void* caller() { return __builtin_return_address(0); }

    int total = 0;
};
