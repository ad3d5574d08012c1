// The ways in which a library is extended, for the tests of subclasses and callbacks in each language.
#pragma once
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <streambuf>
#include <string>
#include <vector>

namespace hooks {

inline int alive = 0;
inline int unwound = 0;
struct Counted {
    Counted() { ++alive; }
    Counted(const Counted&) { ++alive; }
    ~Counted() { --alive; }
};
struct Frame {
    ~Frame() { ++unwound; }
};

struct Point { double x, y; };
struct Wide { long a, b, c, d, e; };
struct Event {
    int id;
    std::string text;
    Point at;
};
enum class Colour : char { red, green };

class Shape : Counted {
public:
    explicit Shape(std::string label = "shape") : label(std::move(label)) {}
    virtual ~Shape() = default;
    virtual double area() const = 0;
    virtual std::string name() const { return label; }
    virtual int scale(int by) { return by * 2; }
    virtual int scale(int by, int plus) { return by * 2 + plus; }
    virtual int safe() noexcept { return 1; }
    virtual int sealed() final { return 2; }
    virtual int operator()(int x) { return x; }
    virtual bool operator<(const Shape& other) const { return area() < other.area(); }
    int useHidden() { return guarded() * 100 + secret(); }
    std::string label;

protected:
    virtual int guarded() { return 3; }

private:
    virtual int secret() { return 4; }
};

inline double areaOf(const Shape& shape) { Frame frame; return shape.area(); }
inline std::string nameOf(const Shape& shape) { return shape.name(); }
inline int scaleOf(Shape& shape) { return shape.scale(5) * 100 + shape.scale(5, 1); }
inline int safeOf(Shape& shape) { return shape.safe(); }
inline int callOf(Shape& shape) { return shape(7); }
inline bool isLess(const Shape& a, const Shape& b) { return a < b; }
inline Shape* same(Shape* shape) { return shape; }
inline void destroy(Shape* shape) { delete shape; }

struct Scene {
    Shape* raw = nullptr;
    std::shared_ptr<Shape> shared;
    std::unique_ptr<Shape> unique;
    void watch(Shape* shape) { raw = shape; }
    void share(std::shared_ptr<Shape> shape) { shared = std::move(shape); }
    void own(std::unique_ptr<Shape> shape) { unique = std::move(shape); }
    std::unique_ptr<Shape> release() { return std::move(unique); }
    Shape* first() const { return raw ? raw : shared ? shared.get() : unique.get(); }
    double area() const { return first()->area(); }
    void clear() { raw = nullptr, shared.reset(), unique.reset(); }
};

// Only a subclass can make or destroy one.
class Secluded : Counted {
public:
    virtual int value() { return seed; }

protected:
    explicit Secluded(int seed) : seed(seed) {}
    ~Secluded() = default;
    int seed;
};
inline int valueOf(Secluded& it) { return it.value(); }
struct Sealed final { virtual ~Sealed() = default; };

struct Sink : std::streambuf {
    virtual int mark(std::string text = std::string("default")) { return int(text.size()); }
    void greet() { sputn("hi", 2); }
};

struct Top {
    virtual ~Top() = default;
    virtual int top() { return 1; }
    virtual Top* self() { return this; }
    int t = 10;
};
inline int topOf(Top& it) { return it.top(); }
struct Left : virtual Top {
    virtual int left() { return 2; }
    int l = 20;
};
struct Right : virtual Top {
    virtual int right() = 0;
    int top() override { return r; }
    int r = 30;
};
struct Diamond : Left, Right, Counted {
    Diamond* self() override { return this; }
};
inline int sumOf(Diamond& it) {
    Top& top = it;
    Left& left = it;
    Right& right = it;
    return top.top() * 10000 + left.left() * 100 + right.right();
}
inline bool findsItself(Diamond& it) {
    Top& top = it;
    return top.self() == &top && dynamic_cast<Diamond*>(&top) == &it;
}
inline void destroyRight(Right* it) { delete it; }

struct Kinds {
    virtual ~Kinds() = default;
    virtual double many(int a, long b, short c, char d, bool e, float f, unsigned g, Colour h, long i, double j) = 0;
    virtual Point byValue(Point p, Wide w, std::string s) = 0;
    virtual Wide wide(long double x) = 0;
    virtual std::vector<int> list(const std::vector<int>& in) = 0;
    virtual const std::string& text() = 0;
    virtual const char* cText() = 0;
    virtual void out(int& number, std::string* text, Point& point) = 0;
    virtual std::unique_ptr<Event> make(std::unique_ptr<Event> given) = 0;
    virtual void bytes(const char* data, unsigned long size) = 0;
};
inline double tryMany(Kinds& it) { return it.many(1, 2, 3, 'x', true, 0.5f, 7, Colour::green, 9, 0.25); }
inline Point tryByValue(Kinds& it) { return it.byValue({1, 2}, {1, 2, 3, 4, 5}, std::string(40, 's')); }
inline long tryWide(Kinds& it) { return it.wide(2.5L).e; }
inline std::vector<int> tryList(Kinds& it) { return it.list({1, 2, 3}); }
inline std::string tryTexts(Kinds& it) {
    const std::string& first = it.text();
    const char* second = it.cText();
    return first + second;
}
inline std::string tryOut(Kinds& it) {
    int number = 1;
    std::string text = "a";
    Point point{1, 1};
    it.out(number, &text, point);
    return text + std::to_string(number) + std::to_string(int(point.x));
}
inline int tryMake(Kinds& it) { return it.make(std::make_unique<Event>(Event{5, "", {}}))->id; }
inline void tryBytes(Kinds& it) { it.bytes("ab\0cdef", 4); }

struct Listener {
    virtual ~Listener() = default;
    virtual void onEvent(const Event&) {}
    virtual void onPointer(Event*) {}
    virtual Shape* create() { return nullptr; }
};
inline void fire(Listener& it) { it.onEvent({7, "seven", {1, 2}}); }
inline void fireLocal(Listener& it) {
    Event event{8, "eight", {}};
    it.onPointer(&event);
}
inline void firePointer(Listener& it, Event* event) { it.onPointer(event); }
inline double useCreated(Listener& it) {
    std::unique_ptr<Shape> first(it.create()), second(it.create());
    return first->area() + second->area();
}

inline int twice(int x) { return 2 * x; }
inline int viaPointer(int (*f)(int), int x) { Frame frame; return f(x); }
inline int viaFunction(const std::function<int(int)>& f, int x) { Frame frame; return f(x); }
inline int viaNoexcept(const std::function<int(int)>& f) noexcept { return f(1) + 1; }
inline int withData(int (*f)(void*, int), void* data) { return f(data, 3); }
inline int pick(std::function<int()> f) { return f(); }
inline int pick(std::function<int(int, int)> f) { return f(1, 2); }
inline bool isTwice(int (*f)(int)) { return f == twice; }
inline std::function<int(int)> adder(int k) { return [k](int x) { return x + k; }; }
inline auto doubler() -> int (*)(int) { return twice; }
inline std::string describe(std::function<std::string(std::string, const Event&)> f) { return f("id ", {3, "", {}}); }

typedef void (*TextHandler)(void* data, const char* text, int len);
typedef TextHandler Handler;
inline void withText(Handler handler) { handler(nullptr, "pear", 2); }
inline void withName(void (*handler)(void* data, const char* name, int is_ripe)) { handler(nullptr, "pear", 1); }
struct Scanner {
    std::function<void(const char* s, int n)> onText;
    void scan() { onText("plum", 3); }
};

struct Button : Counted {
    std::function<int(int)> onClick;
    int (*onKey)(int, void*) = nullptr;
    void* data = nullptr;
    void connect(std::function<int(int)> f) { onClick = std::move(f); }
    int click(int x) const { return onClick(x); }
    int key(int x) const { return onKey(x, data); }
};

}
