// A library's first release.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

enum Mode { off, slow, fast };
enum Flags { bold = 1, italic = 2, underlined = 4 };

struct Part {
    virtual ~Part() = default;
    int weight = 0;
    std::string maker;
};
struct Cog : Part {
    int teeth = 0;
};
struct Spring : Part {};

struct Obsolete {
    std::vector<std::string> notes;
    Part* spare = nullptr;
    ~Obsolete() { delete spare; }
};

template <class T>
struct Box {
    T content{};
};

struct Machine {
    std::unique_ptr<Obsolete> obsolete;
    std::string title;
    short count = 0;
    float ratio = 0;
    int removed = 0;
    Mode mode = off;
    Flags flags = bold;
    std::vector<int> readings;
    int fixed[2] = {};
    std::map<std::string, int> table;
    std::unique_ptr<Part> main;
    Part* raw = nullptr;
    std::vector<std::shared_ptr<Cog>> cogs;
    int* teeth = nullptr;
    std::unique_ptr<struct Shelf> shelf;
    int plain = 0;
    Box<int> box;
    std::variant<int, std::string> either;
    std::chrono::seconds timeout{0};
    ~Machine();
};
struct Shelf {
    std::unique_ptr<Shelf> above;
    Part* spare = nullptr;
};
inline Machine::~Machine() { delete raw; }

struct Narrowed {
    long value = 0;
};
struct Switch {
    Mode mode = off;
};
struct Rack {
    std::unique_ptr<Part> part;
};
struct Retyped {
    std::string value;
};
struct Pair {
    std::shared_ptr<Cog> first, second;
};
struct Pointing {
    int* pointer = nullptr;
    int target = 0;
};
struct Owning {
    int kept = 0;
};
struct Crate {
    int width = 1, height = 2;
};
struct Ledger {
    int id;
};
struct Reading {
    union {
        Mode mode;
        int raw;
    };
};
