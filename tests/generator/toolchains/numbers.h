#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

__extension__ typedef __int128 Wide;
__extension__ typedef unsigned __int128 UnsignedWide;

enum Small { low = -3, high = 100 };
enum class Letter : char { last = char(250) };
enum class Vast : Wide { up = Wide(5) << 70, down = -(Wide(5) << 70) };

struct Mixed {
    wchar_t wide = L'q';
    short afterWide = -1;
    Small small = low;
    char byte = char(200);
    char bytes[2] = {char(201), 0};
    char nibble : 4;
    long double real = 0.5;
    Vast vast = Vast::down;
    UnsignedWide huge = ~UnsignedWide(0);

    Mixed(int ones = -1) { nibble = ones & 15; }
    int widen(char value) const { return value; }
    wchar_t following(wchar_t value) const { return wchar_t(value + 1); }
    Small other(Small value) const { return value == low ? high : low; }
    long double twice(long double value) const { return 2 * value; }
    Wide echo(Wide value = Wide(3) << 90) const { return value; }
    bool isUp(Vast value = Vast::up) const { return value == Vast::up; }
    static constexpr Wide limit = Wide(1) << 100;
};

typedef _Float32 Single;

struct Sample {
    Single x = 1.5f;
    std::vector<Single> all{x};
    Single sum(Single a, const Single* b, _Float64 c = 1) const { return x + a + *b + Single(c); }
};

template <auto>
struct Tagged {
    virtual ~Tagged() = default;
    int mark = 4;
};

template <class>
struct Typed {
    int mark = 5;
};

struct Tags {
    Tagged<nullptr> null;
    Tagged<&Sample::x> member;
    Tagged<(Wide(1) << 80)> wide;
    Tagged<~UnsignedWide(0)> widest;
    Typed<void (*)(std::nullptr_t, std::nullptr_t)> twice;
};

struct Shape {
    virtual ~Shape() = default;
};

namespace {
struct Hidden : Shape {
    int sides = 3;
};
}  // namespace
