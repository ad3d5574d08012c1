// A class with one method of each kind, in a shared library.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

struct Point {
    float x, y;
};

class Subject {
public:
    explicit Subject(int count);
    virtual ~Subject();

    int add(int a, int b) const noexcept;
    int shift(int a, int b) const;
    virtual double area() const noexcept;
    virtual double volume() const;
    int count() const { return count_; }
    Point scaled(const Point& point, float factor) const;
    std::size_t length(const std::string& text) const;
    std::size_t measure(const char* text) const;
    std::size_t width(std::string_view text) const;
    std::string name() const;
    int sum(const std::vector<int>& numbers) const;
    std::vector<int> range(int end) const;

private:
    int count_;
};
