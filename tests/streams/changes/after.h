// The next release, in which every class has changed.
#pragma once

#include <chrono>
#include <deque>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

enum Mode { fast, turbo, off };
enum Flags { underlined = 1, italic = 2, bold = 8 };

struct Part {
    virtual ~Part() = default;
    long teeth = 0;
    int weight = 0;
    int grade = 3;
};
struct Gear : Part {
    std::string maker;
    std::vector<int> wear{1, 2};
};

template <class T>
struct Box {
    T content{};
    int added = 1;
};

struct Shelf {
    Part* spare = nullptr;
    std::unique_ptr<Shelf> above;
};

struct Machine {
    std::string owner = "a name that is too long to lie in its string";
    double ratio = 0;
    long count = 0;
    std::string name;
    Flags flags = bold;
    Mode mode = off;
    std::list<long> readings;
    int fixed[3] = {};
    std::unordered_map<std::string, double> table;
    std::shared_ptr<Part> main;
    std::unique_ptr<Part> raw;
    std::deque<std::shared_ptr<Gear>> cogs;
    long* teeth = nullptr;
    std::unique_ptr<Shelf> shelf;
    std::optional<int> plain;
    Box<long> box{0, 9};
    std::variant<double, std::string, int> either;
    std::chrono::milliseconds timeout{0};
    long total = -1;
    void recount() { total = cogs.front()->teeth + readings.back(); }
};

struct Narrowed {
    int value = 0;
};
struct Switch {
    Mode mode = off;
};
struct Rack {
    std::unique_ptr<Part> part;
};
struct Retyped {
    int value = 0;
};
struct Pair {
    std::unique_ptr<Gear> first, second;
};
struct Pointing {
    int* pointer = nullptr;
};
struct Owning {
    explicit Owning(int kept) : kept(kept) {}
    int kept;
    std::string added;
    Box<int> box;
};
// Each field has taken the name of another.
struct Crate {
    int height = 0, depth = 0;
};
// The added fields share their bytes with the old one.
struct Ledger {
    explicit Ledger(int id) : totals(), id(id) {}
    class Totals {
        [[maybe_unused]] long sum;
        [[maybe_unused]] bool isStale;
    };
    struct Policy {};
    [[no_unique_address]] Totals totals;
    int id;
    [[no_unique_address]] Policy policy;
};
struct Reading {
    union {
        Mode mode;
        int raw;
    };
};
