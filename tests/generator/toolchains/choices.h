#pragma once

#include <concepts>
#include <limits>

inline int events = 0;
inline bool note() { return ++events; }
constexpr int noting(int level) {
    if (level > 1) note();
    return level;
}

struct Source {
    static constexpr int usual = 6;
};
inline Source source() { return note(), Source(); }

struct Defaults {
    int comma(int level = (note(), 3)) { return level; }
    int logic(bool flag = note() && false) { return flag; }
    int member(int level = source().usual) { return level; }
    int nested(int level = noting(2)) { return level; }
    int counted(int level = (events += 1, 5)) { return level; }
    int pure(int level = std::numeric_limits<short>::max()) { return level; }
};

template <class Base = int>
struct Reader {
    template <class T>
    static T scale(T value, Base by = 3, T plus = T(1)) { return value * by + plus; }
};
using PlainReader = Reader<>;

template <class T>
T shift(T value, int by = 2) { return value << by; }

template <class T>
struct Cell {
    int origin;
    Cell(int) : origin(0) {}
    Cell(int) requires std::integral<T> : origin(1) {}

    int grade() const { return 0; }
    int grade() const requires std::integral<T> { return 1; }
    double grade() const requires std::signed_integral<T> { return 2.5; }

    int take(int) const requires std::integral<T> { return 1; }
    int take(long) const { return 0; }

    int viaInner() { return inner(); }

protected:
    int inner() { return 0; }
    int inner() requires std::integral<T> { return 1; }
};
using Real = Cell<double>;
using Natural = Cell<unsigned>;
using Whole = Cell<int>;
