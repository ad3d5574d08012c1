// What C++20 and C++23 add.
#pragma once

#include <compare>
#include <concepts>
#include <span>
#include <string>

namespace modern {

struct Version {
    int major = 1, minor : 4 = 2;
    auto operator<=>(const Version&) const = default;
    consteval static int early() { return 1; }
    int sum(std::span<const int> items) const { return int(items.size()); }
    int any(std::integral auto value) const { return int(value); }
    char8_t letter = u8'a';
    std::u8string text;
    int operator[](int a, int b) const { return a * b; }
#if __cpp_explicit_this_parameter
    int scaled(this const Version& self, int by) { return self.major * by; }
#else
    int scaled(int by) const { return major * by; }
#endif
};

template <class T> struct Choice {
    int pick() requires std::integral<T> { return 1; }
    int pick() requires(!std::integral<T>) { return 2; }
    int whole() requires std::integral<T> { return 3; }
    explicit(sizeof(T) > 1) Choice(T = T()) {}
};

template <auto value> struct Constant { auto get() const { return value; } };

struct Uses {
    Choice<double> choice;
    Constant<5UL> five;
};

inline constinit int counter = 4;

}  // namespace modern
