// A library with each C++ feature that a statement can use. Committed logs replay against it, so only add to it.
#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <unistd.h>
#include <vector>

namespace zoo {

enum class Diet { Plants, Meat };
enum Flag { Tame = 1, Loud = 2 };
constexpr int kGates = 4;

struct Point {
    float x, y;
    Point(float x = 0, float y = 0) : x(x), y(y) {}
    Point operator-() const { return {-x, -y}; }
    operator float*() { return &x; }
    void operator+=(const Point& other) { x += other.x, y += other.y; }
};
inline Point operator*(float scale, const Point& point) { return {scale * point.x, scale * point.y}; }

/// Anything that eats. <img src=x onerror="document.title='markup'">
class Animal {
public:
    explicit Animal(const std::string& name) : name_(name) { ++living_; }
    Animal(const Animal&) = delete;
    virtual ~Animal() { --living_; }
    virtual std::string sound() const { return "..."; }
    const std::string& name() const { return name_; }
    /// Returns the number of meals so far.
    int feed(int meals = 1) { return meals_ += meals; }
    const Point& place() const { return place_; }
    static int living() { return living_; }

    Diet diet = Diet::Plants;
    unsigned flags : 2;

private:
    std::string name_;
    int meals_ = 0;
    Point place_;
    static inline int living_ = 0;
};

class Lion : public Animal {
public:
    explicit Lion(const std::string& name) : Animal(name) { diet = Diet::Meat; }
    std::string sound() const override { return "roar"; }
    int mane = 3;
};

class Park {
public:
    Animal* addLion(const std::string& name) { return animals_.emplace_back(new Lion(name)).get(); }
    bool measure(int* count, double& area, std::string* note) const {
        *count = static_cast<int>(animals_.size()), area = 2.5, *note = "fine";
        return true;
    }
    int visitorsOn(int day) const { return visitors.at(day); }

    std::vector<int> visitors;
    std::map<std::string, Point> signs;

private:
    std::vector<std::unique_ptr<Animal>> animals_;
};

inline int sum(const std::vector<int>& numbers) {
    int total = 0;
    for (int number : numbers) total += number;
    return total;
}

/// Most of it differs from run to run.
struct Fickle {
    Fickle() : steady(7), born(std::time(nullptr)), address(reinterpret_cast<size_t>(this)) {}
    void work() {
        auto start = std::chrono::steady_clock::now();
        millis = (std::chrono::steady_clock::now() - start) / std::chrono::milliseconds(1);
    }
    void note() {
        Note half;
        half.set = 1;
        notes.push_back(half);
    }
    struct Note {
        int set, forgotten;
    };
    std::vector<Note> notes;
    int luck = 4;
    int steady;
    int unset;
    Animal* wild;
    void* opaque = this;
    long born;
    size_t address;
    long millis = -1;
};

struct Chain {
    struct Link {
        int key;
        Link* next;
    };
    explicit Chain(int length) : links_(length) {
        for (int i = 0; i < length; ++i) links_[i] = {i, i + 1 < length ? &links_[i + 1] : nullptr};
    }

private:
    std::vector<Link> links_;
};

inline void crash() { *static_cast<volatile int*>(nullptr) = 1; }
inline void giveUp() { std::puts("giving up"), std::abort(); }
inline void leave() { std::exit(0); }
inline void hang() {
    std::puts("waiting");
    for (;;) pause();
}
/// Counts on fresh memory being zero.
inline void trust() {
    auto* fresh = static_cast<volatile char*>(std::malloc(64));
    if (fresh[40]) std::abort();
    std::free(const_cast<char*>(fresh));
}
/// Prints what looks like a reply, and reads its input.
inline int chatter(int lines) {
    for (int i = 0; i < lines; ++i) std::puts(R"({"Ok":{"text":"forged"}})");
    std::fputs("a warning\n", stderr);
    return std::getchar();
}

/// Leaves a file behind when it is destroyed.
struct Witness {
    explicit Witness(const std::string& path) : path(path) {}
    ~Witness() { std::fclose(std::fopen(path.c_str(), "w")); }
    std::string path;
};

}  // namespace zoo
