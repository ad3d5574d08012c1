// Elements, comparators and allocators that the libraries' containers are tried with.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

struct Link {
    std::string name;
    Link* next = nullptr;
};

struct NoDefault {
    explicit NoDefault(std::string text) : text(std::move(text)) {}
    bool operator==(const NoDefault& other) const { return text == other.text; }
    std::string text;
};

struct Direction {
    bool isDescending = false;
    bool operator()(int left, int right) const { return isDescending ? right < left : left < right; }
};

struct Salted {
    std::size_t salt = 0;
    std::size_t operator()(int key) const { return (std::size_t(key) + salt) * 0x9e3779b97f4a7c15; }
};

template <class T>
struct Tagged {
    using value_type = T;
    int tag = 0;
    explicit Tagged(int tag = 0) : tag(tag) {}
    template <class U> Tagged(const Tagged<U>& other) : tag(other.tag) {}
    T* allocate(std::size_t count) { return std::allocator<T>().allocate(count); }
    void deallocate(T* block, std::size_t count) { std::allocator<T>().deallocate(block, count); }
    bool operator==(const Tagged& other) const { return tag == other.tag; }
    bool operator!=(const Tagged& other) const { return tag != other.tag; }
};

struct Shape {
    virtual ~Shape() = default;
    int id = 0;
};
struct Circle : Shape {
    double radius = 0;
};
