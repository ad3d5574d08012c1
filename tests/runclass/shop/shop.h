// A library for the tests of the page. With -DFAULTY, a destructor aborts.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>
#include <map>
#include <string>
#include <unistd.h>
#include <vector>

namespace shop {

enum class Color { Red, Green, Blue };
enum Size { Small, Medium, Large };
enum class Wrapping { None = 0, Paper = 1, Bow = 2, Card = 4 };
inline Size beyondLarge() { return static_cast<Size>(3); }

struct Spot {
    float x, y;
};

class Till {
public:
    enum { kDefault = 7 };
    Till() = default;
    explicit Till(const Spot& spot) : spot(spot) {}
    ~Till() {
#ifdef FAULTY
        std::abort();
#endif
    }
    int add(int amount) { return total += amount; }
    std::string ring(int) { return "int"; }
    std::string ring(bool) { return "bool"; }
    std::string ring(bool) const { return "const"; }
    void paint(Color to) { color = to; }
    int price(int = kDefault, int = 1);

    int total = 0;
    std::string owner = "Ada";
    Color color = Color::Red;
    Wrapping wrapping = Wrapping::None;
    Spot spot{};
};
inline int Till::price(int each, int count) { return each * count; }

template <class T>
struct Voucher {
    int worth(const T* code = nullptr, int count = 1) const { return code ? 0 : count; }
};
using Coupon = Voucher<char>;

/// Its methods change values that a one-line summary does not show.
struct Stock {
    struct Shelf {
        Stock* stock;
        int items = 0;
    };
    Stock() : shelf(new Shelf{this}), label(strdup("old")), numbers(300), queue(300), story(1000, 'a') {}
    Stock(const Stock&) = delete;
    ~Stock() { delete shelf, std::free(label); }
    void relabel() { label[0] = 'O'; }
    void endStory() { story.back() = 'z'; }

    Shelf* shelf;
    char* label;
    std::vector<int> numbers;
    std::list<int> queue;
    std::string story;
    std::map<int, Spot> spots;
};

struct Link {
    int key;
    Link* next;
};

struct Ring {
    explicit Ring(int length) {
        for (int key = 0; key < length; ++key) all.push_back(new Link{key, nullptr});
        for (int key = 0; key < length; ++key) all[key]->next = all[(key + 1) % length];
    }
    Ring(const Ring&) = delete;
    ~Ring() {
        for (Link* link : all) delete link;
    }
    std::vector<Link*> all;
};

/// Its container has dangling pointers, as if it lay in freed memory.
struct Ruin {
    Ruin() : rooms(new std::list<int>{1}) { std::memset(static_cast<void*>(rooms), 1, 2 * sizeof(void*)); }
    std::list<int>* rooms;
};

inline void crash() { std::abort(); }
inline void waitWhile(const char* file) {
    while (access(file, F_OK) == 0) usleep(1000);
}
/// How often it has been called, by any process.
inline long visits() {
    FILE* file = std::fopen("visits", "a");
    std::fputc('.', file);
    long count = std::ftell(file);
    std::fclose(file);
    return count;
}

}  // namespace shop
