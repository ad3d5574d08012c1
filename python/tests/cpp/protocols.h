// C++23: classes that look alike to Python, and mean different things.
#pragma once

#include <compare>
#include <cstdint>
#include <expected>
#include <functional>
#include <istream>
#include <map>
#include <new>
#include <optional>
#include <ostream>
#include <ranges>
#include <set>
#include <span>
#include <string>
#include <system_error>
#include <variant>
#include <vector>

namespace proto {

struct Temperatures {
    std::map<int, int> byFloor{{-1, 12}, {40, 25}};
    int& operator[](int floor) { return byFloor[floor]; }
    int size() const { return int(byFloor.size()); }
};

struct Font {
    int size() const { return 0; }
};

struct Row {
    int cells[3] = {1, 2, 3};
    int& operator[](std::size_t at) { return cells[at]; }
    int* data() { return cells; }
    std::size_t size() const { return 3; }
};

// Only class.cfg says that it is a sequence.
struct Squares {
    int operator[](int at) const { return at * at; }
    int size() const { return 4; }
};

struct Matrix {
    int cells[2][2] = {{1, 2}, {3, 4}};
    int& operator[](int row, int column) { return cells[row][column]; }
};

inline const std::set<std::string> words{"ant", "bee"};
struct ByContains {
    bool contains(const std::string& word) const { return words.contains(word); }
};
struct ByCount {
    std::size_t count(const std::string& word) const { return words.count(word); }
};
struct ByFind {
    auto find(const std::string& word) const { return words.find(word); }
    auto begin() const { return words.begin(); }
    auto end() const { return words.end(); }
};

struct Point {
    int x = 0, y = 0;
    auto operator<=>(const Point&) const = default;
};
inline std::ostream& operator<<(std::ostream& out, const Point& it) { return out << '<' << it.x << ", " << it.y << '>'; }
inline std::partial_ordering order(double a, double b) { return a <=> b; }

// Its iterator holds the element, and ends at a sentinel.
struct Diagonal {
    struct End {};
    struct Iterator {
        Point at;
        Point& operator*() { return at; }
        Iterator& operator++() { return ++at.x, ++at.y, *this; }
        bool operator==(End) const { return at.x == 3; }
    };
    Iterator begin() const { return {}; }
    End end() const { return {}; }
};

struct Pair {
    int values[2] = {8, 9};
};
inline const int* begin(const Pair& it) { return it.values; }
inline const int* end(const Pair& it) { return it.values + 2; }

struct Index {
    std::map<int, std::string> names{{1, "one"}, {2, "two"}};
    std::vector<Point> points{{1, 1}, {2, 2}};
    auto names_begin() const { return names.begin(); }
    auto names_end() const { return names.end(); }
    Point* points_begin() { return points.data(); }
    Point* points_end() { return points.data() + 2; }
    auto numbers() const { return std::views::keys(names); }
    const Point& first() const { return points[0]; }
};

struct Arrow {
    Point target{5, 6};
    Point* operator->() { return &target; }
};
struct ArrowToArrow {
    Arrow inner;
    Arrow& operator->() { return inner; }
};

enum class Mode : unsigned { read = 1, write = 2 };
inline Mode operator|(Mode a, Mode b) { return Mode(unsigned(a) | unsigned(b)); }
inline Mode operator~(Mode a) { return Mode(~unsigned(a) & 3); }
enum Loose { first, second };
struct Variant {
    std::string kind;
    Variant(Mode) : kind("mode") {}
    Variant(Loose) : kind("loose") {}
    template <class T> Variant(const T&) : kind("any") {}
};

inline std::error_code status(bool fails) { return fails ? std::make_error_code(std::errc::io_error) : std::error_code(); }
inline std::expected<int, std::string> half(int n) {
    if (n % 2) return std::unexpected("odd");
    return n / 2;
}
inline std::expected<void, int> attempt(int code) {
    if (code) return std::unexpected(code);
    return {};
}
inline int valueOr(const std::expected<int, std::string>& given, int other) { return given.value_or(other); }
struct Outcomes {
    std::expected<int, std::string> good = 4, bad = std::unexpected("no");
    std::expected<void, int> done;
    std::move_only_function<void()> once;
    std::function<void()> often;
};

struct Either : std::variant<int, float> {};
struct Labelled : Either {
    char label = 'a';
};
struct Holder {
    Labelled item;
};

struct Special {
    static inline int deletes = 0;
    void operator delete(Special* it, std::destroying_delete_t) { ++deletes, it->~Special(), ::operator delete(it); }
};

inline void greet(std::ostream& out, const std::string& name) { out << "hello " << name << std::endl; }
inline int number(std::istream& in) {
    int n = -1;
    return in >> n, n;
}
inline long length(std::istream& in) { return in.seekg(0, std::ios::end).tellg(); }
struct Log {
    std::ostream& out;
    explicit Log(std::ostream& out) : out(out) {}
    void say(int n) { out << n << ';'; }
};

inline int width(std::uint8_t) { return 1; }
inline int width(std::int16_t) { return 2; }
inline int width(std::int64_t) { return 8; }
inline int width(float) { return -4; }
inline int width(double) { return -8; }
inline double second_of(const double* values, int count) { return values[count > 1]; }
inline void unit(double vector[3]) { vector[0] = 1, vector[1] = vector[2] = 0; }
inline void negate(std::span<double> values) {
    for (double& value : values) value = -value;
}
inline std::string pick(double*) { return "double"; }
inline std::string pick(const float*) { return "float"; }

struct Address {
    Address(const std::uint8_t* bytes) : number(bytes[0]) {}
    Address(const std::string& text) : number(std::stoi(text)) {}
    int number;
};
inline Address echo(const Address& address) { return address; }

struct Settings {
    Mode mode = Mode::read;
    Loose loose = first;
    std::optional<Mode> maybe;
    std::vector<Mode> modes{Mode::read};
    std::map<int, Mode> byNumber;
    Mode& operator[](const std::string&) { return mode; }
};

struct Metres {
    int value = 7;
};
template <class T> struct Box {
    T value{};
};
using IntBox = Box<int>;
struct Half {
    float value;
    int uses = 0;
    operator float() const { return value; }
};
struct Bit {
    unsigned* word;
    unsigned mask;
    operator bool() const { return *word & mask; }
    Bit& operator=(bool is_set) { return *word = is_set ? *word | mask : *word & ~mask, *this; }
};
struct Bits {
    unsigned word = 1;
    Bit operator[](int at) { return {&word, 1u << at}; }
};
struct Valid {
    int id;
    operator bool() const { return id; }
};
struct Befriended {
    friend std::ostream& operator<<(std::ostream& out, const Befriended&) { return out << "friend"; }
};
struct Convertible {
    operator Metres() const { return {}; }
};

}  // namespace proto

inline std::ostream& operator<<(std::ostream& out, const proto::Metres& it) { return out << it.value << " m"; }
template <class T> std::ostream& operator<<(std::ostream& out, const proto::Box<T>& it) { return out << '[' << it.value << ']'; }

template <> struct std::hash<proto::Point> {
    std::size_t operator()(const proto::Point& it) const { return std::size_t(it.x * 100 + it.y); }
};
