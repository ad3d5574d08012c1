// Corners of C++17 that a generator may trip on.
#pragma once

#include <array>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

// Names that generated code might use itself.
#define version 3
struct Entry { int key = 1; };
struct Key { int result = 2, self = 3; };
struct tally { int count = 4; };
inline int tally(struct tally* counted) { return counted->count; }

namespace lang {
using namespace std;

enum Sign : signed char { minus = -1, plus = 1 };
enum class Wide : std::uint64_t { top = ~0ull };
enum class Later : int;
enum { loose = 7 };
typedef enum { red, green } Colour;
typedef struct { int fd; }* Handle;
typedef float Lanes __attribute__((vector_size(16)));

struct Bits {
    unsigned low : 3;
    unsigned : 2;
    int wide : 20;
    Sign sign : 2;
    bool flag : 1;
    Bits() : low(5), wide(-9), sign(minus), flag(true), secret(2) {}
private:
    [[maybe_unused]] unsigned secret : 2;
};

struct __attribute__((packed)) Packed { char tag = 'p'; long value = 8; };
struct Tail { int length; char text[]; };

struct Fields {
    explicit Fields(int& target) : reference(target) {}
    int& reference;
    const int constant = 3;
    volatile int port = 4;
    mutable int cache = 5;
    int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
    const char* const names[2] = {"a", "b"};
    int (*callback)(int) noexcept = nullptr;
    int (*row)[3] = grid;
    int Key::*member = &Key::self;
    int (Fields::*method)() const& = nullptr;
    int* __restrict fast = nullptr;
    Lanes lanes = {1, 2, 3, 4};
    __int128 huge = 6;
    long double precise = 7;
    std::FILE* file = nullptr;
    union {
        struct { short x, y; };
        int both = 0;
    };
    struct { enum { off, on } state = on; } nested;
};

class Statics {
    static inline int hidden = 9;
    struct Secret { int value; };
    static inline Secret secret_{10};
public:
    static const int bare = 11;
    static constexpr double ratio = 0.5;
    static constexpr const char* title = "title";
    static inline std::string name = "name";
    static inline thread_local int local = 12;
    static inline int& alias = hidden;
    static int peek() { return hidden; }
    static const Secret& secret() { return secret_; }
};
inline int global = 13;
constexpr Wide widest = Wide::top;

class Base {
public:
    virtual ~Base() = default;
    virtual int who() const { return 1; }
protected:
    int guarded(int add = bonus()) const { return 20 + add; }
    int guarded(const std::string& text) const { return int(text.size()); }
    static int shared() { return 21; }
    virtual int hook() { return 22; }
private:
    static int bonus() { return 2; }
    virtual int inner() { return 23; }
};
class Final final : public Base {
public:
    int who() const override { return 2; }
protected:
    int hook() override { return 24; }
    int sealed() { return 25; }
};

struct Number {
    int value;
    Number(int value = 0) : value(value) {}
    explicit operator bool() const { return value != 0; }
    operator std::string() const { return std::to_string(value); }
    using Pointer = int (*)(int);
    operator Pointer() const { return [](int it) { return it + 1; }; }
    Number& operator++() { ++value; return *this; }
    Number operator++(int) { return value++; }
    int operator()(int a, int b = 2) const { return value + a * b; }
    const Number* operator->() const { return this; }
    Number operator,(int) const { return 0; }
    friend Number operator+(const Number& a, const Number& b) { return a.value + b.value; }
    friend bool operator<(Number a, Number b);
    template <class T> T as() const { return T(value); }
    template <class T> T* find() { return nullptr; }
    template <class T> const T* find() const { return nullptr; }
    template <class T> T plus(T more) const { return T(value) + more; }
};
inline bool operator<(Number a, Number b) { return a.value < b.value; }
inline Number operator""_n(unsigned long long value) { return int(value); }
template <class T> T twice(T value) { return value + value; }

struct Odd {
    int sum(int count, ...) { return count; }
    int list(va_list) { return 0; }
    int first(const int (&items)[3]) { return items[0]; }
    int apply(int (&function)(int), int value) { return function(value); }
    int (*chooser() const)(int) { return [](int it) { return -it; }; }
    Lanes scale(Lanes lanes) { return lanes + lanes; }
    std::string&& take() && { return std::move(text); }
    auto deduced() const { return text.size(); }
    auto local() const { struct Local { int value = 1; }; return Local(); }
    auto closure() const { return [] { return 1; }; }
    void print(std::ostream&) const {}
    Later later(Later value) { return value; }
    [[deprecated]] int old() { return 30; }
    [[nodiscard]] int defaults(char mark = '@', const char* text = "a\"b\0c", long double exact = 0.1L,
                               void* none = nullptr, unsigned all = ~0u) {
        return mark + text[4] + (exact == 0.1L) + !none + (all == 4294967295u);
    }
    int größe() { return 31; }
    std::string text = "odd";
};

namespace detail { inline int inner(int value) { return value + 1; } }
using detail::inner;

struct CopyOnly {
    CopyOnly() = default;
    CopyOnly(const CopyOnly&) = default;
    CopyOnly(CopyOnly&&) = delete;
    int value = 32;
};
inline int by_value(CopyOnly copy) { return copy.value; }

struct Pooled {
    static inline int live = 0;
    static void* operator new(std::size_t size) { ++live; return ::operator new(size); }
    static void operator delete(void* memory, std::size_t) { --live; ::operator delete(memory); }
    long value = 0;
};
struct StackOnly {
    int value = 33;
private:
    static void* operator new(std::size_t);
};

struct Failure : std::invalid_argument { Failure() : std::invalid_argument("failed") {} };

struct Record {
    std::vector<Record> children;
    std::map<std::string, int> counts;
    int id = 0;
};

template <class T, int size = 2, char mark = ',', template <class...> class Store = std::vector>
class Box {
    Store<T> items_;
public:
    static constexpr int capacity = size;
    static inline int made = 0;
    struct Cursor { int at = 0; int next() { return ++at; } };
    Box() { ++made; }
    void put(T item = T(7)) { items_.push_back(item); }
    const T& last() const { return items_.back(); }
    Cursor cursor() const { return {}; }
    Box<Box> nest() const { return {}; }
    friend bool operator==(const Box& a, const Box& b) { return a.items_.size() == b.items_.size(); }
};
template <class T> struct Heir : Box<T> { using Box<T>::Box; using Box<T>::put; void put(T, T) {} };
template <class T> struct Named { Named(const char* name) : name(name) {} const char* name; };
template <class T> struct Renamed : Named<T> { using Named<T>::Named; };
template <class T> struct Trait { int which() { return 0; } };
template <class T> struct Trait<T*> { int which() { return 1; } };
template <> struct Trait<char> { int which() { return 2; } };
template <class... Ts> struct Pack { int count(Ts...) { return sizeof...(Ts); } };
template <Sign sign> struct Signed { int get() { return sign; } };
template <class T> struct Endless { Endless<Endless>* next = nullptr; };
template <class T> struct Picky { static_assert(sizeof(T) == 1, "one byte"); };
template <class T> struct Never;

using IntBox = Box<int>;
struct Uses {
    Box<double, 3, '@'> boxed;
    Heir<long> heir;
    Renamed<int> renamed{"r"};
    Trait<int*> pointer;
    Pack<int, char> pack;
    Signed<minus> sign;
    Endless<int> endless;
    Picky<long>* picky = nullptr;
    Never<int>* never = nullptr;
    std::function<int(int)> function;
    std::optional<std::array<std::unique_ptr<int>, 2>> awkward;
};

}  // namespace lang

template <> struct std::hash<lang::Number> {
    std::size_t operator()(const lang::Number& number) const { return std::size_t(number.value); }
};
