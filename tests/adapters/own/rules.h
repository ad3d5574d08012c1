// Classes whose rules are C++ expressions over their fields.
#pragma once

#include <cstdlib>
#include <new>
#include <string>

namespace rules {

// Its blocks begin with a header, so neither free nor delete can take them.
inline int liveBlocks = 0;
inline void* take(std::size_t size) { return ++liveBlocks, static_cast<char*>(std::malloc(size + 32)) + 32; }
inline void give(void* block) { if (block) --liveBlocks, std::free(static_cast<char*>(block) - 32); }

class Extent {
public:
    Extent(int rows, int columns) : rows_(rows), columns_(columns) {}
    int rows() const { return rows_; }

private:
    [[maybe_unused]] int rows_, columns_;
};

class Sparse {
public:
    explicit Sparse(int columns) : extent_(2, columns), starts_(new int[columns + 1]{}), sums_(new long[2]{}) { starts_[columns] = 7; }
    Sparse(const Sparse&) = delete;
    ~Sparse() { delete[] starts_, delete[] sums_; }
    int rows() const { return extent_.rows(); }
    int start(int column) const { return starts_[column]; }

private:
    Extent extent_;
    int* starts_;
    long* sums_;
};

// The sign of its size is the number's.
class Big {
public:
    Big() : size_(-2), order_(2), limbs_(static_cast<long*>(take(4 * sizeof(long)))) { limbs_[0] = 5, limbs_[1] = 6; }
    Big(const Big&) = delete;
    ~Big() { give(limbs_); }
    long& limb(int at) { return limbs_[at]; }

private:
    [[maybe_unused]] int size_ : 8;
    [[maybe_unused]] unsigned order_ : 4;
    long* limbs_;
};

// Short texts lie inside it.
class Name {
public:
    explicit Name(const std::string& text) : size_(text.size()) { text.copy(size_ > inside ? heap_ = new char[size_] : bytes_, size_); }
    Name(const Name&) = delete;
    ~Name() { if (size_ > inside) delete[] heap_; }
    std::string text() const { return {size_ > inside ? heap_ : bytes_, size_}; }

private:
    static constexpr std::size_t inside = 8;
    std::size_t size_;
    union { char bytes_[inside]; char* heap_; };
};

// Each member of the union begins with the tag.
struct Event {
    enum Type { key = 1, text = 2 };
    struct Key { Type type; int code; };
    struct Text { Type type; const char* letters; };
    union { Key onKey; Text onText; } data{{key, 0}};
};

struct Lazy {
    Lazy() {}
    Lazy(const Lazy&) = delete;
    ~Lazy() { if (flags & 2) cached.~basic_string(); }
    unsigned flags = 0;
    Extent* extent = reinterpret_cast<Extent*>(8);
    union { std::string cached; };
};

struct Stack {
    Stack() = default;
    Stack(const Stack&) = delete;
    ~Stack() { while (depth) frames()[--depth].~basic_string(); }
    std::string* frames() { return reinterpret_cast<std::string*>(storage); }
    void push(const char* name) { top = new (frames() + depth++) std::string(name); }
    std::string* top = nullptr;
    int depth = 0;
    alignas(std::string) unsigned char storage[4 * sizeof(std::string)];
    const std::string* marks[4] = {nullptr, reinterpret_cast<std::string*>(8)};
};

struct Pooled { long values[4]; };
struct Pool {
    ~Pool() { give(first); }
    Pooled* first = nullptr;
};

}  // namespace rules
