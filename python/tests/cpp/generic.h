// Templates of every kind, for a library that is built lazily.
#pragma once
#include <functional>
#include <map>
#include <memory>
#include <ostream>
#include <string>
#include <type_traits>
#include <vector>

namespace gen {

struct Point {
    int x = 0, y = 0;
};
enum class Unit { metre, foot };

template <class T>
struct Box {
    using value_type = T;
    enum { capacity = 1 };
    enum class State { empty, full };
    T content{};
    Box() = default;
    explicit Box(T content) : content(content) {}
    T get() const { return content; }
    void set(T value, int times = 1) { content = times ? value : content; }
    T doubled() const { return content + content; }
    template <class U> U as() const { return U(content); }
    friend bool operator==(const Box& a, const Box& b) { return a.content == b.content; }
};
template <class T> std::ostream& operator<<(std::ostream& out, const Box<T>& box) {
    return out << "[" << box.content << "]";
}
using RealBox = Box<double>;

template <int N, Unit U = Unit::metre> struct Ruler {
    int length() const { return U == Unit::foot ? 12 * N : N; }
};
template <class T> constexpr T half = T(1) / T(2);

template <class T> struct Bag {
    std::vector<T> items;
    auto begin() const { return items.begin(); }
    auto end() const { return items.end(); }
    int size() const { return int(items.size()); }
};
inline Bag<short> primes() { return {{2, 3, 5}}; }

template <class T> T larger(const T& a, const T& b) { return a < b ? b : a; }
template <class T> T scaled(const Box<T>& box, T factor) { return box.content * factor; }
template <class T> int x_of(T* pointer) { return pointer->x; }
template <class C> int count(const C& all) { return int(all.size()); }
template <class... Ts> int arity(Ts&&...) { return sizeof...(Ts); }
template <class T> T repeat(T value, unsigned char times) { return value * times; }
template <class T> T last(const T* values, int count) { return values[count - 1]; }
template <class T> T mapped(std::function<T(T)> map, T value) { return map(value); }
template <class F> int at_one(F function) { return function(1); }
template <class T> T only_real(T value) {
    static_assert(std::is_floating_point<T>::value, "it takes only reals");
    return value;
}

template <class T, class U> bool is_a(const U&) { return std::is_same<T, U>::value; }
template <class T> void fill(T* first, int count, T value) { while (count--) first[count] = value; }
template <class Out> void emit(Out out) { *out++ = 7; }
inline std::vector<short> shorts() { return {1, 2}; }

struct Loader {
    int digits = 0;
    template <class T> Loader& operator,(T digit) { return digits = 10 * digits + digit, *this; }
};

struct Ticket {
    std::unique_ptr<int> number = std::make_unique<int>(4);
};
template <class T> int consume(T&& ticket) {
    auto taken = std::forward<T>(ticket);
    return *taken.number;
}

template <class T> void destroy(T* pointer) { delete pointer; }

template <class T> struct Source {
    virtual ~Source() = default;
    virtual T next() = 0;
};
template <class T> T two_from(Source<T>& source) { return source.next() + source.next(); }

// A compiled overload that any number converts to, beside a template.
inline std::string which(double) { return "plain"; }
template <class T> std::string which(T) { return "template"; }

inline int& counter() {
    static int count;
    return count;
}
template <class T> int bump(T step) { return counter() += step; }

struct Any {
    std::string kind = "nothing";
    Any() = default;
    template <class T> Any(const T&) : kind(std::is_arithmetic<T>::value ? "number" : "other") {}
    template <class T> Any& operator=(const T& value) { return kind = Any(value).kind, *this; }
};
struct Slot {
    Any value;
    std::vector<Any> values;
};
inline std::string kind_of(const Any& any) { return any.kind; }

// Expression templates, which refer to their operands.
namespace expr {
struct Vector {
    static inline int alive = 0;
    std::vector<double> values;
    explicit Vector(std::vector<double> values) : values(values) { ++alive; }
    Vector(const Vector& other) : values(other.values) { ++alive; }
    ~Vector() { --alive; }
    double at(int index) const { return values[index]; }
};
template <class A, class B> struct Sum {
    const A& a;
    const B& b;
    double at(int index) const { return a.at(index) + b.at(index); }
};
template <class A, class B> Sum<A, B> operator+(const A& a, const B& b) { return {a, b}; }
}  // namespace expr

// It has too many methods to be compiled whole.
#define GEN_EIGHT(n) T n##0() const; T n##1() const; T n##2() const; T n##3() const; \
                     T n##4() const; T n##5() const; T n##6() const; T n##7() const;
template <class T> struct Large {
    GEN_EIGHT(a) GEN_EIGHT(b) GEN_EIGHT(c) GEN_EIGHT(d) GEN_EIGHT(e) GEN_EIGHT(f) GEN_EIGHT(g) GEN_EIGHT(h)
    static constexpr int limit = 7;
    T value{};
    Large() = default;
    Large(T a, T b) : value(a + b) {}
    static Large one() { return {1, 0}; }
    T minus(T left, T right = 0) const { return value + left - right; }
    void read(T& into) const { into = value; }
    const T* begin() const { return &value; }
    const T* end() const { return &value + 1; }
    Large operator-() const { return {-value, 0}; }
};

template <class It> int total(It first, It last) { return first == last ? 0 : *first + total(first + 1, last); }
template <class T> struct Plain { T value; };
template <class T> bool operator==(const Plain<T>& plain, const T& value) { return plain.value == value; }
template <class T> struct Named { const T& value; };
template <class Char, class T> Named<T> named(const Char*, const T& value) { return {value}; }
template <class T> char initial(const T& text) { return *text; }
template <class T> struct Entries {
    std::pair<int, T> entry{1, 2};
    std::pair<int, T>* operator->() { return &entry; }
    T& value() { return entry.second; }
};

namespace v2 {
template <class T> struct Cell { T value; };
template <class T> struct Bag {};
inline int version() { return 2; }
}
using namespace v2;

}  // namespace gen

namespace lazily = gen::expr;
