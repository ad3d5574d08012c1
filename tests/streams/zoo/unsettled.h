// Classes whose header does not say enough to save them. Each is refused, or has rules in class.cfg.
#pragma once

#include "shapes.h"

#include <cstdio>
#include <cstdlib>
#include <functional>

namespace unsettled {

using shapes::Point;

struct Indexed {
    Point* points = nullptr;
    Point& at(int index) { return points[index]; }
    Point own;
};
struct Image {
    Point* px = nullptr;
    int w = 0, h = 0;
};
struct Engine {
    int power = 0;
};
struct Car {
    Engine* engine_ = nullptr;
    int wheels = 4;
};

struct Plain {
    int value = 0;
};
struct Extended : Plain {
    int more = 0;
};
struct Slicer {
    Plain* plain = nullptr;
};
struct Exact {
    Plain* plain = nullptr;
    Plain* extended = nullptr;
};
struct Gallery {
    shapes::Figure* figure = nullptr;
};

inline shapes::Link nil;
inline Point table[3];
inline int twice(int value) { return 2 * value; }
struct Statics {
    shapes::Link* link = nullptr;
    int* field = nullptr;
    int (*function)(int) = nullptr;
    const char* literal = nullptr;
    std::string_view view;
};

struct Loose {
    char* text = nullptr;
    int* numbers = nullptr;
    Point** rows = nullptr;
    void* anything = nullptr;
    std::unique_ptr<int[]> array;
    std::FILE* file = nullptr;
    struct Hidden* hidden = nullptr;
    std::function<void()> callback;
    std::shared_ptr<Point> shared;
    std::unique_ptr<Point> first, second;
};

struct Storage {
    alignas(Point) unsigned char room[sizeof(Point)];
};
struct Arena {
    Point* point = nullptr;
    unsigned char bytes[64] = {};
};
struct Numeric {
    union {
        int whole;
        float real;
    };
};
struct Untagged {
    union Either {
        int number;
        Point* point;
    } either;
};

struct Named {
    enum Kind { Empty, Number, Other } kind;
    union {
        int numberValue;
        Point* point;
    };
};

struct Chain {
    struct Cell {
        int value;
        Cell* next;
    };
    Cell* head = nullptr;
    void add(int value) {
        auto* cell = static_cast<Cell*>(std::malloc(sizeof(Cell)));
        *cell = {value, head};
        head = cell;
    }
    ~Chain() {
        while (Cell* cell = head) head = cell->next, std::free(cell);
    }
};

struct Child {
    struct Parent* parent = nullptr;
};
struct Parent {
    int id = 0;
    Child inside;
    std::unique_ptr<Child> owned;
};

// Everything below has rules.

struct Settled {
    ~Settled() {
        delete[] matrix;
        std::free(name);
        delete[] begin;
        delete[] words;
        delete count;
        delete static_cast<Point*>(user);
        if (data != small) std::free(data);
        for (int at = 0; at < argc; ++at) delete[] argv[at];
        delete[] argv;
    }
    double* matrix = nullptr;
    int rows = 0, columns = 0;
    char* name = nullptr;
    Point *begin = nullptr, *end = nullptr, *limit = nullptr;
    std::string* words = nullptr;
    int wordCount = 0, wordRoom = 0;
    int* count = nullptr;
    void* user = nullptr;
    short* data = small;
    short small[4] = {};
    int size = 0;
    std::unique_ptr<int[]> owned;
    int argc = 0;
    char** argv = nullptr;
    Point* current = nullptr;
    alignas(Point) unsigned char room[sizeof(Point)] = {};
    double seconds = 0;
    void* cache = nullptr;
    int hits = -1;
};

struct Growing {
    ~Growing() { delete[] items; }
    int* items = nullptr;
    int count = 0, allocated = 0;
};

struct Tagged {
    enum Kind { none, number, text, point } kind = none;
    union {
        int asNumber;
        std::string asText;
        Point* asPoint;
    };
    Tagged() {}
    ~Tagged() {
        if (kind == text) asText.~basic_string();
        if (kind == point) delete asPoint;
    }
};

struct Detail {
    static inline int live = 0;
    Detail() { ++live; }
    ~Detail() { --live; }
};
struct Pimpl {
    Pimpl() : detail(new Detail) {}
    ~Pimpl() { delete detail; }
    Detail* detail;
    std::vector<int> values{1, 2};
};
struct Tangled {
    Tangled() : detail(new Detail), engine(new Engine) {}
    ~Tangled() { delete detail, delete engine; }
    Detail* detail;
    Engine* engine;
};
struct Mended {
    Mended() : detail(new Detail), engine(new Engine) {}
    ~Mended() { delete detail, delete engine; }
    void mend() {
        if (engine->power < 0) throw std::runtime_error("no power");
        detail = new Detail;
    }
    Detail* detail;
    Engine* engine;
};

// Only a codec can store it.
class Secret {
public:
    explicit Secret(const std::string& text) : text_(new std::string(text)) {}
    Secret(const Secret& other) : Secret(other.text()) {}
    ~Secret() { delete static_cast<std::string*>(text_); }
    const std::string& text() const { return *static_cast<std::string*>(text_); }
    bool operator<(const Secret& other) const { return text() < other.text(); }

private:
    void* text_;
};
struct Vault {
    Secret* secret = nullptr;
    std::set<Secret> sorted;
    std::vector<Secret> secrets;
};

// Each kind of value that the format can hold.
struct Everything {
    shapes::Scalars scalars;
    shapes::Session session;
    shapes::Cache cache;
    shapes::Door door;
    shapes::Club club;
    shapes::Nest nest;
    shapes::Knot knot;
    Statics statics;
    Settled settled;
    Tagged tagged;
    Numeric numeric;
    Vault vault;
};

}  // namespace unsettled
