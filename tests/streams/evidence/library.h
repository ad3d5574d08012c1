// Classes whose header says nothing of what their pointers lead to. library.cpp is the black box.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

// Any number of cells, wherever a test puts them.
struct Cell {
    Cell* next;
    long value;
    long weight;
};
struct Holder {
    Cell* cell = nullptr;
};
struct Huge {
    Huge* next;
    char text[1 << 21];
};
struct alignas(64) Aligned {
    Aligned* next;
    double value;
};
struct Large {
    Huge* huge = nullptr;
    Aligned* aligned = nullptr;
};

struct Pixel {
    unsigned char red, green, blue;
};
struct Extent {
    int across, down;
};
class Picture {
public:
    Picture(int across, int down);
    ~Picture();
    Pixel& at(int x, int y);

private:
    Extent extent_;
    Pixel* pixel_;
};

struct Voice {
    virtual ~Voice();
    int pitch = 0;
};
class Choir {
public:
    explicit Choir(int size);
    ~Choir();
    Voice& at(int index);

private:
    int size_;
    Voice* voice_;
};

class Samples {
public:
    explicit Samples(int count);
    ~Samples();
    double sum() const;

private:
    double *first_, *last_;
};

struct Concert {
    Picture poster{12, 20};
    Choir choir{5};
    Samples samples{30};
};

struct Entry {
    Entry* next;
    std::size_t size;
    char text[1];
};
struct Glossary {
    Entry* first = nullptr;
};

// Only the first `used` slots are ever set.
struct Slots {
    int used;
    Cell* slot[4];
};

struct Packed {
    std::uintptr_t link = 0;
    std::vector<std::intptr_t> links;
};
struct Inline {
    union {
        char text[24];
        std::size_t words[3];
    };
};

struct Leaf {
    Leaf *left, *right;
    int key;
};
class Index {
public:
    Index();
    ~Index();
    void add(int key);
    int size() const;

private:
    static Leaf* const nil;
    static int count(const Leaf* leaf);
    static void clear(Leaf* leaf);
    Leaf* root_;
};

// Its nodes point at one another, which is safe while the vector does not grow past its capacity.
struct Pool {
    std::vector<Cell> cells;
    void add(long value);
};

class Secret {
public:
    Cell cell{};
};
struct Prying {
    Secret secret;
    long* value = nullptr;
};

// These have rules.
struct Ruled {
    int* numbers = nullptr;
    int count = 0;
    int* others = nullptr;
    int otherCount = 0;
    std::string* names = nullptr;
    int nameCount = 0;
    Cell* cell = nullptr;
};

// Each object lies 16 bytes into its heap block, so only its own `operator delete` can free it.
struct Counted {
    static int live;
    static void* operator new(std::size_t size);
    static void operator delete(void* object);
    long value = 0;
};
struct Counter {
    std::unique_ptr<Counted> counted;
};

// `delete` could not free one.
struct Handle {
    long value;
};
template <>
struct std::default_delete<Handle> {
    void operator()(Handle* handle) const;
};
struct Handled {
    std::unique_ptr<Handle> handle;
};
Handle* makeHandle();

// library.cpp has another class of this name.
#ifndef IN_LIBRARY
namespace {
struct Twin : Voice {};
}  // namespace
#endif
Voice* makeTwin();

// A save reaches its raw pointers only after it has written their targets.
struct Lit {
    virtual ~Lit() = default;
    long watts = 0;
};
struct Singer : Lit, Voice {};
struct Spotlight {
    Voice* voice;
    Lit* lit;
    int* pitch;
};
struct Stage {
    std::vector<std::unique_ptr<Voice>> voices;
    std::unique_ptr<Lit> lit;
    std::unique_ptr<Spotlight> spotlight;
};

struct Vertex {
    int colour = 0;
    std::vector<Vertex*> edges;
};
struct Network {
    std::set<std::shared_ptr<Vertex>> ordered;
    std::unordered_set<std::shared_ptr<Vertex>> hashed;
};

union Padded {
    struct {
        char small;
        int large;
    } pair;
    char only;
};
struct Precise {
    long double value;
    Padded padded;
};

// Hides from the compiler where memory comes from.
void* allocate(std::size_t size);
void release(void* block);
