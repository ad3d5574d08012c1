// A library for the tests of remote objects.
#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include <unistd.h>

namespace depot {

enum class Size { small, large };
enum Handling { plain = 0, fragile = 1, cold = 2 };
inline Handling operator|(Handling a, Handling b) { return Handling(int(a) | int(b)); }

struct Spot {
    int x = 0, y = 0;
    Spot() = default;
    Spot(int x, int y) : x(x), y(y) {}
    Spot operator+(const Spot& other) const { return {x + other.x, y + other.y}; }
    Spot& operator*=(int factor) { return x *= factor, y *= factor, *this; }
};

struct Crate {
    explicit Crate(std::string label = "") : label(std::move(label)) { ++alive; }
    Crate(const Crate& other) : label(other.label), spot(other.spot), size(other.size) { ++alive; }
    virtual ~Crate() { --alive; }
    virtual int weight() const { return 1; }
    void move(int x, int y = 0) { spot = {x, y}; }

    std::string label;
    Spot spot;
    Size size = Size::small;
    static inline int alive = 0;
};

struct Safe : Crate {
    using Crate::Crate;
    int weight() const override { return 100; }
};

struct Full : std::length_error {
    explicit Full(int room) : std::length_error("the shelf is full"), room(room) {}
    int room;
};

/// Holds crates.
class Shelf {
public:
    Crate& add(const std::string& label, bool safe = false) {
        if (int(crates_.size()) == room) throw Full(room);
        crates_.push_back(safe ? std::make_unique<Safe>(label) : std::make_unique<Crate>(label));
        return *crates_.back();
    }
    void show(Crate* crate) { shown = crate; }
    int count() { return ++count_; }
    int counted() const { return count_; }
    int size() const { return crates_.size(); }
    Crate& operator[](int index) { return *crates_.at(index); }
    std::map<std::string, int> weights() const {
        std::map<std::string, int> all;
        for (auto& crate : crates_) all[crate->label] = crate->weight();
        return all;
    }
    bool find(const std::string& label, int& index) const {
        for (index = 0; index < size(); ++index)
            if (crates_[index]->label == label) return true;
        return false;
    }
    const int* corners() const { return corners_; }
    // Counts itself, and then waits until there is a file of this name.
    int countAndAwait(const std::string& file) {
        ++count_;
        std::fclose(std::fopen((file + ".awaited").c_str(), "w"));
        while (access(file.c_str(), F_OK) != 0) usleep(2000);
        return count_;
    }

    int room = 3;
    Crate* shown = nullptr;
    std::vector<double> loads;
    std::map<std::string, int> stock;
    std::set<int> aisles;
    std::optional<int> limit;

private:
    std::vector<std::unique_ptr<Crate>> crates_;
    std::vector<int> history_{1, 2};
    Spot origin_;
    mutable int count_ = 0;
    int corners_[2] = {7, 8};
};

class Queue : std::vector<int>, Spot {
public:
    using std::vector<int>::size;
};

union Word {
    long number;
    const char* text;
};

// Leaves a file behind when it is destroyed.
struct Witness {
    explicit Witness(std::string file) : file(std::move(file)) {}
    ~Witness() { std::fclose(std::fopen(file.c_str(), "w")); }
    std::string file;
};

inline int visitors = 0;
inline int process() { return getpid(); }
inline int server() { return getppid(); }
inline void crash() { std::abort(); }
inline void greet() { std::puts("hello from the library"); }
inline bool hasVariable(const char* name) { return std::getenv(name); }
inline bool exists(const std::filesystem::path& path) { return std::filesystem::exists(path); }
inline std::FILE* openLog() { return stdout; }
inline bool prints(std::FILE* file = nullptr) { return file; }
inline std::string echo(const std::string& text) { return text; }
inline std::string filled(std::size_t length) { return std::string(length, 'x'); }
inline std::vector<Crate> crates(int count) { return std::vector<Crate>(count); }
inline std::pair<char, std::set<long>> mixed() { return {'c', {-1, 1L << 40}}; }
inline bool isCold(Handling handling) { return handling & cold; }
inline int distance(const Spot& spot) { return std::abs(spot.x) + std::abs(spot.y); }
inline long milliseconds(std::chrono::milliseconds span) { return span.count(); }
inline void twice(double* numbers, int count) {
    while (count--) numbers[count] *= 2;
}
inline double sum(const std::vector<double>& numbers) {
    double all = 0;
    for (double number : numbers) all += number;
    return all;
}
inline const char* overload(int) { return "int"; }
inline const char* overload(float) { return "float"; }
inline const char* overload(double) { return "double"; }
inline void throwNumber() { throw 42; }

}  // namespace depot
