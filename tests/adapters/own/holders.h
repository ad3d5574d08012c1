// Classes that hold those of kinds.h.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "kinds.h"
#include "rules.h"

namespace own {

struct Item {
    explicit Item(int id) : id(id) {}
    int id;
    std::string name;
    Item* next = nullptr;
};

// A copy of one is told apart from the original.
struct Ticket {
    explicit Ticket(int number) : number(number) {}
    Ticket(const Ticket& other) : number(other.number + 1000) {}
    int number;
};

struct Counter { std::atomic<int> hits{0}; };

struct Plain {
    Ring<int> ring{3};
    Chain<std::string> words;
    Tally tally;
    Flags flags;
    Table<Text, std::vector<int>> table;
    Text text;
    Maybe<Text> some, none;
};

struct Linked {
    Item* chosen = nullptr;
    Ring<Item> items{3};
    Table<std::string, Item> named;
    Maybe<Item> spare;
    Ring<std::vector<int>> rows;
    Tally tally;
    const int *number = nullptr, *counted = nullptr;
    const std::string* key = nullptr;
};

struct Awkward {
    Ring<std::unique_ptr<Item>> owners;
    Ring<Ticket> tickets;
    Chain<Counter> counters;
    Table<Item*, int> ranks;
    int* rank = nullptr;
};

struct Tree {
    int value = 0;
    Chain<Tree> children;
    Tree* parent = nullptr;
};

struct Cursor {
    Chain<std::string> words;
    Chain<std::string>::iterator at{};
};

struct Shape { virtual ~Shape() = default; int owners = 0; };
struct Named { virtual ~Named() = default; std::string name; };
struct Circle : Shape, Named { double radius = 0; };

struct Owners {
    Box<Shape> box, empty;
    Share<Named> named;
    Share<Circle> circle;
    Share<Shape> shape;
    Ring<Retain<Shape>> retained;
    Shape* seen = nullptr;
};

struct Bank {
    Vault vault{7};
    std::string* secret = nullptr;
};

struct Tagged : Tally { int tag = 0; };

template <class T> struct Failing {
    T value;
    void check() { throw 1; }
};
using FailingPlain = Failing<Plain>;
using FailingLinked = Failing<Linked>;

// class.cfg gives this one no adapter.
template <class T> struct Heap {
    struct Block { void* bytes; } block{this};
    const T* begin() const { return nullptr; }
    const T* end() const { return nullptr; }
    void push_back(const T&) {}
};
struct Unsettled { Heap<int> numbers; };

inline int total(const Tally& tally) { return tally.sum(); }
inline std::size_t lengthOf(Text text) { return text.size(); }
inline int orZero(const Maybe<int>& maybe) { return maybe ? *maybe : 0; }

// These two are each an earlier version of the other.
struct Standard {
    std::vector<int> ring;
    std::multimap<std::string, long> table;
    std::string text;
    std::optional<int> maybe;
    std::shared_ptr<Circle> shared;
    std::unique_ptr<Shape> unique;
};
struct Adapted {
    Ring<long> ring;
    Table<Text, int> table;
    Text text;
    Maybe<int> maybe;
    Share<Circle> shared;
    Box<Shape> unique;
};

}  // namespace own
