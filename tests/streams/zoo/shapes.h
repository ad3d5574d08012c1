// Graphs that need no configuration.
#pragma once

#include <array>
#include <atomic>
#include <bitset>
#include <chrono>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

namespace shapes {

struct Point {
    int x = 0, y = 0;
};

enum class Colour : unsigned char { red, green, blue };

struct Scalars {
    char padded = 0;
    double real = 0;
    long double wide = 0;
    Colour colour = Colour::red;
    unsigned small : 3;
    int negative : 5;
    Colour tint : 2;
    short grid[2][3] = {};
    const int fixed = 7;
    std::atomic<int> counter{0};
    std::bitset<70> bits;
    std::vector<bool> flags;
    std::chrono::milliseconds wait{0};
    std::u16string wideText;
    int Point::*member = nullptr;
    std::recursive_mutex lock;
};

struct Item {
    std::string name;
    Item* partner = nullptr;
};

// A save visits each pointer before the container that it points into.
struct Cursors {
    Item* end = nullptr;
    Item* middle = nullptr;
    const char* letter = nullptr;
    std::string_view word;
    int* mapped = nullptr;
    int* inOptional = nullptr;
    std::string* inVariant = nullptr;
    double* inDeque = nullptr;
    std::vector<Item>::iterator position;
};

struct Store {
    std::vector<Item> items;
    std::string text;
    std::map<std::string, int> counts;
    std::optional<int> maybe;
    std::variant<int, std::string> either;
    std::deque<double> queue;
};

struct Session {
    Cursors cursors;
    Store* store = nullptr;
    ~Session() { delete store; }
};

struct Tail {
    Item* item = nullptr;
    Item items[2];
};

struct Cache {
    std::map<int, std::list<std::pair<int, std::string>>::iterator> index;
    std::list<std::pair<int, std::string>>::iterator none;
    std::list<std::pair<int, std::string>> order;
};

struct Queue {
    std::deque<long> values;
    std::vector<std::deque<long>::iterator> marks;
};

// A save reaches the member before its owner, so at first it looks like a separate object.
struct Hook {
    Hook* next = nullptr;
    struct Carrier* carrier = nullptr;
};
struct Carrier {
    Hook hook;
    int load = 0;
};
struct Ring {
    Hook* hook = nullptr;
};

struct Face {
    virtual ~Face() = default;
    int mark = 0;
};
struct Left : Face {};
struct Right : Face {};
struct Janus : Left, Right {};
struct Door {
    Face* second = nullptr;
    Face* first = nullptr;
    std::unique_ptr<Janus> janus;
};

struct Nest {
    int depth = 0;
    Nest* parent = nullptr;
    std::vector<Nest> children;
};

struct Link {
    int index = 0;
    Link* next = nullptr;
};

struct Peer : std::enable_shared_from_this<Peer> {
    std::string name;
    std::weak_ptr<Peer> parent;
    std::vector<std::shared_ptr<Peer>> children;
};
struct Club {
    Peer* favourite = nullptr;
    std::weak_ptr<Peer> outsider, gone;
    std::shared_ptr<Peer> head;
};

struct Alias {
    int& number;
    Point& point;
    int own = 0;
    Point place;
    Alias() : number(own), point(place) {}
};

struct Bag : std::vector<int> {
    std::string label;
};

template <class T>
struct Cell {
    T value{};
    Cell* other = nullptr;
};

struct Pooled {
    static inline int live = 0;
    static void* operator new(std::size_t size) { return ++live, ::operator new(size); }
    static void operator delete(void* memory) { --live, ::operator delete(memory); }
    int value = 0;
};
struct alignas(64) Aligned {
    int value = 0;
};
struct Heaps {
    std::unique_ptr<Pooled> pooled;
    std::unique_ptr<Aligned> aligned;
    std::vector<Aligned> row;
    Cell<std::string> cell;
    Bag bag;
};

struct Padded {
    char tag = 0;
    double value = 0;
};
struct Bulk {
    std::vector<float> samples;
    std::vector<Padded> padded;
    std::vector<std::string> words;
    void* wild = nullptr;
};

struct Figure {
    virtual ~Figure() = default;
    virtual int sides() const = 0;
};
struct Square : Figure {
    int sides() const override { return 4; }
    Point corner;
};
struct Circle : Figure {
    int sides() const override { return 1; }
    std::string label;
};

// Only its dynamic class tells that the holder has an array of the pointer's type.
struct Bead {
    std::string name;
};
struct Necklace : Figure {
    int sides() const override { return 0; }
    std::vector<Bead> beads;
};
struct Jewels {
    Bead* bead = nullptr;
    std::unique_ptr<Figure> holder;
};

// Random graphs are made of these.
struct Knot {
    int value = 0;
    std::string text;
    Point place;
    Knot* knot = nullptr;
    int* number = nullptr;
    std::string_view view;
    Figure* seen = nullptr;
    std::unique_ptr<Figure> figure;
    std::shared_ptr<Point> shared;
    std::weak_ptr<Point> weak;
    std::vector<int> numbers;
    std::vector<Knot> inner;
    std::list<Knot> listed;
    std::map<int, Knot> mapped;
    std::unordered_map<int, std::string> hashed;
    std::vector<std::unique_ptr<Knot>> owned;
    std::variant<std::monostate, Colour, std::string> choice;
};

struct Crowd {
    std::set<Point*> members;
    std::unordered_map<int, std::string> names;
    std::vector<std::unique_ptr<Point>> points;
};

}  // namespace shapes
