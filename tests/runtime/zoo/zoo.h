// A library with each C++ feature that a call can use.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <variant>
#include <vector>

namespace zoo {

enum Color { red, green, blue };
enum Access { readable = 1, writable = 2, hidden = 4 };
enum class Mode : std::uint8_t { off, on };

inline int alive = 0;
constexpr double ratio = 1.5;

/// Anything with an area.
class Shape {
public:
    Shape() { ++alive; }
    Shape(const Shape&) { ++alive; }
    virtual ~Shape() { --alive; }
    /// In square metres.
    virtual double area() const = 0;
    virtual std::string kind() const { return "shape"; }
    virtual int scaled(int factor = 2) { return factor; }
    std::string plain() const { return "shape"; }
    int hidden(int) { return 1; }
    static std::string family() { return "shapes"; }
    int id = 1;
};

class Square : public Shape {
public:
    explicit Square(double side = 1) : side_(side) {}
    double area() const override { return side_ * side_; }
    std::string kind() const override { return "square"; }
    std::string plain() const { return "square"; }
    int hidden(const char*) { return 2; }
    static std::string family() { return "squares"; }
    int id = 2;

private:
    int scaled(int factor = 3) override { return 10 * factor; }
    double side_;
};

struct Root {
    virtual ~Root() = default;
    int rootValue() const { return root; }
    int root = 10;
};
struct Left : virtual Root {
    int leftValue() const { return left; }
    int side() const { return -1; }
    int left = 20;
};
struct Right : virtual Root {
    int rightValue() const { return right; }
    int side() const { return 1; }
    int right = 30;
};
struct Diamond : Left, Right {};

struct First {
    long first = 1;
};
struct Second {
    int second = 2;
};
struct Both : First, Second {};

struct Vec {
    float x, y;
};
inline Vec operator+(const Vec& a, const Vec& b) { return {a.x + b.x, a.y + b.y}; }

struct Metres {
    Metres(double value) : value(value) {}
    explicit Metres(const std::string&) : value(-1) {}
    operator double() const { return value; }
    double value;
};

struct Bytes {
    Bytes(const char* text) : size(std::string(text).size()) {}
    Bytes(const std::string& text) : size(text.size()) {}
    std::size_t size;
};

struct Counter {
    operator const int&() const { return value; }
    int value = 6;
};

// It borrows its text.
struct Slice {
    Slice(const std::string& text) : data(text.data()), size(text.size()) {}
    std::string str() const { return {data, size}; }
    const char* data;
    std::size_t size;
};

// Its implicit copy would free `data` twice.
struct Buffer {
    Buffer() : data(new char[8]) {}
    ~Buffer() { delete[] data; }
    char* data;
};

struct Token {
    explicit Token(int value) : value(new int(value)) {}
    std::unique_ptr<int> value;
};

struct Failure : std::runtime_error {
    using runtime_error::runtime_error;
};

class Calls {
public:
    std::string pick(int) { return "int"; }
    std::string pick(std::int64_t) { return "int64"; }
    std::string pick(double) { return "double"; }
    std::string pick(const char*) { return "chars"; }
    std::string pick(const std::string&) { return "string"; }
    std::string pick(const Shape&) { return "shape"; }
    std::string pick(Square&) { return "square"; }
    std::string pick(char) = delete;

    int narrow(short value) { return value; }
    float single(float value) { return value; }
    int tie(long) { return 1; }
    int tie(double) { return 2; }
    int paint(Color color) { return color; }
    Mode toggle(Mode mode) { return mode == Mode::on ? Mode::off : Mode::on; }
    int access() { return 1; }
    int access() const { return 2; }
    void change() {}
    int category() & { return 1; }
    int category() && { return 2; }

    std::string join(int count = 2, const std::string& glue = "-", Color color = blue) {
        return std::to_string(count) + glue + std::to_string(color);
    }
    void divide(int a, int b, int& quotient, int* rest) { quotient = a / b, *rest = a % b; }
    void find(Shape*& found) { found = &square; }
    int& counter() { return counter_; }
    const int& larger(const int& a, const int& b) { return a < b ? b : a; }
    const std::string& same(const std::string& text) { return text; }
    double twice(Metres length) { return 2 * length.value; }
    double half(double value) { return value / 2; }
    float sum(Vec v) { return v.x + v.y; }
    int total(const int* values, int count) { return count ? values[0] + total(values + 1, count - 1) : 0; }
    std::size_t measure(std::string_view text) { return text.size(); }
    std::size_t wide(const std::wstring& text) { return text.size(); }
    std::string cut(const char* text, std::size_t length) { return {text, length}; }
    std::string cut(const std::string&, std::size_t) { return "string"; }
    std::size_t weigh(const Bytes& bytes) { return bytes.size; }
    int draw(const char*, int fontSize) { return fontSize; }
    std::size_t letters(const std::string& text, unsigned extra = 1) { return text.size() + extra; }
    int rootOf(const Root* root) { return root ? root->root : -1; }
    int secondOf(const Second* second) { return second ? second->second : -1; }
    int secondIn(const Second& second) { return second.second; }
    int apply(int (*function)(int), int value) { return function(value); }

    std::string consume(std::string text) { return text += "!"; }
    int spend(Token token) { return *token.value; }
    Token mint(int value) { return Token(value); }
    int share(Buffer) { return 0; }
    double own(std::unique_ptr<Shape> shape) { return shape->area(); }
    long hold(std::shared_ptr<Shape> shape) { return (kept = shape).use_count(); }
    double areaOf(const Shape* shape) { return shape ? shape->area() : -1; }
    int rightOf(Right& right) { return right.right; }
    Shape* borrowed() { return &square; }
    const Shape* constant() { return &square; }
    Shape* nothing() { return nullptr; }
    Shape* make() { return new Square(3); }
    void take(Shape* shape) { delete shape; }

    int fail(int) { throw Failure("it broke"); }
    int fail(long) { return ++counter_; }
    void failOddly() { throw 7; }
    template <class T>
    std::size_t width(T) {
        return sizeof(T);
    }
    int operator[](int index) const { return 2 * index; }

    Square square{2};
    std::shared_ptr<Shape> kept;

private:
    int counter_ = 0;
};

struct Fields {
    explicit Fields(int& target) : target(target) {}
    unsigned small : 3;
    int negative : 5;
    Color color = green;
    const int fixed = 4;
    mutable int cache = 0;
    int& target;
    const char* label = "none";
    char code[4] = "ab";
    int numbers[3] = {1, 2, 3};
    Vec position{1, 2};
    Shape* shape = nullptr;
    union {
        int whole;
        float real;
    };
    static inline int instances = 5;
    static const int limit = 9;

private:
    std::string secret_ = "shh";

public:
    const std::string& secret() const { return secret_; }
};

struct Bag {
    std::vector<int> numbers{1, 2, 3};
    std::list<std::string> words;
    std::map<std::string, int> ages{{"ann", 30}};
    std::unordered_map<int, Vec> places;
    std::set<int> marks;
    std::vector<bool> flags;
    std::array<int, 2> pair{};
    std::tuple<int, std::string> row;
    std::optional<std::string> nickname;
    std::variant<int, std::string> either;
    std::unique_ptr<Shape> shape;

    static int sum(const std::vector<int>& values) { return values.empty() ? 0 : values.front() + values.back(); }
    static int count(std::initializer_list<int> values) { return static_cast<int>(values.size()); }
    static std::string which(const std::vector<int>&) { return "numbers"; }
    static std::string which(const std::vector<std::string>&) { return "words"; }
    static int orZero(std::optional<int> value) { return value.value_or(0); }
};

struct Node {
    int value = 0;
    Access access = Access(readable | hidden);
    Node* next = nullptr;
    void* user = nullptr;
    int* samples = nullptr;
};

struct Tagged {
    int kind = 1;
    union {
        long count;
        float share = 0.5;
    };
};

struct Listener {
    virtual ~Listener() = default;
    virtual int heard() = 0;
};
inline int notify(Listener* listener) { return listener->heard(); }
template <class T>
T third(T value) {
    return value / 3;
}
inline int twice(int value) { return 2 * value; }
inline double twice(double value) { return 2 * value; }

struct alignas(64) Aligned {
    bool isAligned() const { return reinterpret_cast<std::uintptr_t>(this) % 64 == 0; }
};

}  // namespace zoo
