// One small library with a case of each thing that Python code can meet.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#include <unistd.h>

namespace geo {

enum Side { left = 1, right = 2, None = 4 };
enum class Color { red, green = 5 };
enum { dimensions = 2 };

inline int precision = 3;
constexpr double half = 0.5;
inline int currentPrecision() { return precision; }

/// A place in the plane.
struct Point {
    double x = 0, y = 0;
    Point() = default;
    Point(double x, double y) : x(x), y(y) {}
    /// Moves it, and returns it.
    Point& shift(double dx = 1, double dy = 0) { return x += dx, y += dy, *this; }
    Point operator-() const { return {-x, -y}; }
    void operator+=(const Point& other) { shift(other.x, other.y); }
    bool operator==(const Point& other) const { return x == other.x && y == other.y; }
    explicit operator bool() const { return x != 0 || y != 0; }
};
inline Point operator+(const Point& a, const Point& b) { return {a.x + b.x, a.y + b.y}; }
inline Point operator*(double factor, const Point& p) { return {factor * p.x, factor * p.y}; }
inline bool operator<(const Point& a, const Point& b) { return a.x < b.x; }
using Position = Point;

class Shape {
public:
    enum Kind { round, angular };
    static inline int made = 0;
    static int twice(int n) { return 2 * n; }
    Shape() { ++made; }
    virtual ~Shape() = default;
    virtual double area() const = 0;
    const Point& centre() const { return centre_; }
    Color color = Color::red;

private:
    Point centre_;
};

struct Named {
    std::string name = "unnamed";
    virtual ~Named() = default;
};

class Square : public Named, public Shape {
public:
    struct Style {
        unsigned width : 3;
    };
    explicit Square(double side) : side(side) {}
    double area() const override { return side * side; }
    Shape* asShape() { return this; }
    double side;
    const int corners = 4;
};

inline double areaOf(const Shape& shape) { return shape.area(); }
inline int sides(Side side) { return side; }
inline Side both() { return Side(left | right); }
inline Color next(Color) { return Color::green; }
inline int span(int from, int to = 10) { return to - from; }

}  // namespace geo

template <class T>
struct Cell {
    T value{};
    T get() const { return value; }
};
struct Cells {
    Cell<int> number;
};
using IntCell = Cell<int>;

namespace values {

inline std::string which(bool) { return "bool"; }
inline std::string which(int) { return "int"; }
inline std::string which(std::int64_t) { return "int64"; }
inline std::string which(double) { return "double"; }
inline std::string which(const char*) { return "text"; }
inline int narrow(std::uint8_t n) { return n; }
inline std::uint64_t widest(std::uint64_t n) { return n; }
inline long ticks(std::chrono::milliseconds span) { return span.count(); }
inline double minutes(const std::chrono::duration<double, std::ratio<60>>& span) { return span.count(); }
inline float single(float x) { return x; }
inline char upper(char letter) { return letter - 32; }
inline std::string echo(const std::string& text) { return text; }
inline std::wstring wide(const std::wstring& text) { return text + L"!"; }
inline std::string_view tail(std::string_view text) { return text.substr(1); }
inline const char* same(const char* text) { return text; }
inline std::string counted(const char* data, std::size_t size) { return {data, size}; }
inline std::vector<int> doubled(std::vector<int> numbers) {
    for (int& n : numbers) n *= 2;
    return numbers;
}
inline std::vector<geo::Point> points(const std::vector<geo::Point>& given) { return given; }
using Index = std::map<std::string, std::vector<int>>;
inline Index index(const Index& given) { return given; }
inline std::set<int> unique(const std::set<int>& given) { return given; }
inline std::tuple<int, std::string> flip(std::pair<std::string, int> pair) { return {pair.second, pair.first}; }
inline std::optional<int> maybe(std::optional<int> given) { return given; }
inline std::variant<int, std::string> either(std::variant<int, std::string> given) { return given; }

inline bool divide(int a, int b, int* quotient, int& rest) { return *quotient = a / b, rest = a % b, true; }
inline void greet(std::string& text) { text = "hello " + text; }
inline void fill(std::vector<int>& numbers) { numbers.push_back(7); }
inline void version(const char** text) { *text = "1.0"; }
inline void scale(double* numbers, int count, double factor) {
    for (int i = 0; i < count; ++i) numbers[i] *= factor;
}
inline const int* primes() {
    static const int table[] = {2, 3, 5};
    return table;
}

struct Unusual : std::invalid_argument {
    Unusual() : std::invalid_argument("unusual") {}
};
inline void fail(int how) {
    if (how == 0) throw std::out_of_range("too far");
    if (how == 1) throw Unusual();
    if (how == 2) throw std::runtime_error("broken");
    throw 42;
}

// Says whether another thread wrote `*flag` within the time.
inline bool await(const int* flag, int milliseconds) {
    const volatile int* watched = flag;
    while (!*watched && milliseconds--) usleep(1000);
    return *watched;
}

}  // namespace values

struct Item {
    std::string label;
    geo::Point at;
    std::vector<int> marks;
    geo::Point& place() { return at; }
};

struct Store {
    std::vector<double> weights{1, 2, 3};
    std::vector<Item> items;
    std::list<Item> queue;
    std::map<std::string, Item> byName;
    std::set<int> ids;
    std::optional<Item> spare;
    std::unique_ptr<Item> boxed;
    int grid[3] = {};
    char code[8] = "abc";
    Item& item(int i) { return items[i]; }
    Item& named(const std::string& name) { return byName[name]; }
    Item* boxedItem() { return boxed.get(); }
    void grow(int count) { items.resize(items.size() + count); }
    const std::vector<double>& frozen() const { return weights; }
};

inline geo::Point& placeOf(std::vector<Item>& items, int i) { return items[i].at; }

// A container of the library's own.
class Path {
public:
    int size() const { return int(steps->size()); }
    geo::Point& operator[](int i) { return (*steps)[i]; }
    void add(const geo::Point& step) { steps->push_back(step); }
    void clear() { steps = std::make_unique<std::vector<geo::Point>>(); }

private:
    std::unique_ptr<std::vector<geo::Point>> steps = std::make_unique<std::vector<geo::Point>>();
};

struct Countdown {
    struct Iterator {
        int at;
        int operator*() const { return at; }
        Iterator& operator++() { return --at, *this; }
        bool operator!=(const Iterator& other) const { return at != other.at; }
    };
    int start = 3;
    Iterator begin() const { return {start}; }
    Iterator end() const { return {0}; }
    int operator()(int more) const { return start + more; }
};

// Converts to each kind of number, but to a 64-bit one only if it holds one.
struct Setting {
    long long whole = -1;
    operator int() const { return int(whole); }
    operator unsigned() const { return unsigned(whole); }
    operator long long() const { return whole == int(whole) ? throw std::range_error("short") : whole; }
    operator float() const { return 0.1f; }
    operator double() const { return 0.1; }
};

struct Declared;
inline Declared* declared() { return nullptr; }

struct Words {
    std::list<std::string> words{"a", "b"};
    std::list<std::string>::const_iterator begin() const { return words.begin(); }
    std::list<std::string>::const_iterator end() const { return words.end(); }
};

namespace life {

// Notes each destruction, so that a test sees one that is early, missing or repeated.
struct Tracked {
    static inline std::vector<int> destroyed;
    explicit Tracked(int id) : id(id) {}
    Tracked(const Tracked& other) : id(other.id + 100) {}
    virtual ~Tracked() { destroyed.push_back(id); }
    int id;
};

struct Cursor {
    Tracked* at;
    Cursor next() const { return *this; }
};

class Owner {
public:
    Owner() = default;
    Owner(const Owner&) = delete;
    ~Owner() {
        for (Tracked* each : owned) delete each;
    }
    Tracked& own() { return mine; }
    Cursor cursor() { return {&mine}; }
    void aim(Cursor& cursor) { cursor.at = &mine; }
    std::vector<Tracked*> all() { return owned; }
    void link(Tracked* child) { owned.push_back(child); }
    void give(Tracked* child) { owned.push_back(child); }
    void absorb(const Cursor& cursor) { owned.push_back(cursor.at); }
    void sink(std::unique_ptr<Tracked> child) { owned.push_back(child.release()); }
    void watch(Tracked* other) { watched = other; }
    void look(const Tracked* other) { seen = other->id; }
    Tracked* make(int id) { return new Tracked(id); }
    Tracked* watched = nullptr;

private:
    Tracked mine{0};
    std::vector<Tracked*> owned;
    int seen = 0;
};

struct Link {
    Tracked tracked;
    Link* next = nullptr;
    explicit Link(int id) : tracked(id) {}
};

struct User {
    explicit User(Tracked& used) : used(used) {}
    Tracked& used;
};

struct Label {
    const char* text = nullptr;
    void set(const char* given) { text = given; }
    void swap(Label& other) { std::swap(text, other.text); }
};

struct Mapped {
    const void* data = nullptr;
    void map(const void* given) { data = given; }
    void swap(Mapped& other) { std::swap(data, other.data); }
    char first() const { return *static_cast<const char*>(data); }
};

struct Chunks {
    std::vector<const void*> all;
    void feed(const void* data) { all.push_back(data); }
    int last(int at, int size) const { return static_cast<const char*>(all[at])[size - 1]; }
};

class HiddenChunks {
public:
    HiddenChunks() : state(new Chunks) {}
    HiddenChunks(const HiddenChunks&) = delete;
    ~HiddenChunks() { delete static_cast<Chunks*>(state); }
    void feed(const void* data) { static_cast<Chunks*>(state)->feed(data); }
    int last(int at, int size) const { return static_cast<Chunks*>(state)->last(at, size); }

private:
    void* state;
};

// Points into what it is given by const reference.
struct Follower {
    const int* id = nullptr;
    const char* text = nullptr;
    const double* weights = nullptr;
    std::vector<std::string_view> notes;
    void follow(const Tracked& tracked) { id = &tracked.id; }
    void glance(const Tracked&) {}
    Follower& name(const std::string& given) { return text = given.c_str(), *this; }
    void weigh(const std::vector<double>& given) { weights = given.data(); }
    void note(const std::string& given) { notes.push_back(given); }
};

struct Peer {
    Tracked tracked;
    const Peer* other = nullptr;
    explicit Peer(int id) : tracked(id) {}
    void meet(const Peer& peer) { other = &peer; }
};

// It and the link that it visits may each point to the other.
struct Visitor {
    Tracked tracked{0};
    Link* last = nullptr;
    void visit(Link& link) { last = &link, link.next = last; }
};

struct Date {
    int day = 1;
};

struct Sharer {
    std::shared_ptr<Tracked> shared;
    void keep(std::shared_ptr<Tracked> given) { shared = given; }
};

inline std::unique_ptr<Tracked> makeUnique(int id) { return std::make_unique<Tracked>(id); }
inline std::shared_ptr<Tracked> makeShared(int id) { return std::make_shared<Tracked>(id); }
inline int idOf(Tracked* tracked) { return tracked->id; }
inline void destroy(Tracked* tracked) { delete tracked; }
inline void aimAt(Owner& owner, Cursor* cursor) { owner.aim(*cursor); }
inline Tracked& first(Tracked& a, Tracked&) { return a; }

struct Unsaveable {
    void* anything = this;
};

}  // namespace life
