// The start of a random header.
#pragma once
// Hidden virtual functions and ambiguous bases are what it is for.
#pragma GCC diagnostic ignored "-Woverloaded-virtual"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wextra"
#pragma GCC diagnostic ignored "-Wnonnull-compare"
#endif
#pragma GCC diagnostic ignored "-Winaccessible-base"

#include <string>

enum Small { zero, one };
enum class Scoped { zero, one };

struct Wrapper {
    Wrapper(long value) : value(value) {}
    long value;
};

struct Convertible {
    operator int() const { return 1; }
};

// Each subobject gets a tag of its own.
inline long tags = 0;
inline bool tookBool = false;

inline long trace(long function, long self, long first, double second) {
    return ((function * 1000 + self) * 1000 + first) * 100 + static_cast<long>(second);
}

inline long digest(const Wrapper& it) { return it.value; }
inline long digest(const std::string& it) { return it[0]; }
inline long digest(const void* it) { return reinterpret_cast<unsigned long>(it) % 997; }
inline long digest(const char* it) { return it ? it[0] : 0; }
inline long digest(bool it) { return tookBool = it; }

template <class T, std::enable_if_t<std::is_arithmetic_v<T> || std::is_enum_v<T>, int> = 0>
long digest(T it) {
    return static_cast<long>(it);
}
