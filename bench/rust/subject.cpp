#include "subject.h"

#include <cstring>
#include <numeric>
#include <stdexcept>

Subject::Subject(int count) : count_(count) {}
Subject::~Subject() = default;

int Subject::add(int a, int b) const noexcept { return a + b; }
int Subject::shift(int a, int b) const { return b < 0 ? throw std::domain_error("negative") : a >> b; }
double Subject::area() const noexcept { return count_ * count_; }
double Subject::volume() const { return count_ * count_ * count_; }
Point Subject::scaled(const Point& point, float factor) const { return {point.x * factor, point.y * factor}; }
std::size_t Subject::length(const std::string& text) const { return text.size(); }
std::size_t Subject::measure(const char* text) const { return std::strlen(text); }
std::size_t Subject::width(std::string_view text) const { return text.size(); }
std::string Subject::name() const { return "subject"; }
int Subject::sum(const std::vector<int>& numbers) const { return std::accumulate(numbers.begin(), numbers.end(), 0); }

std::vector<int> Subject::range(int end) const {
    std::vector<int> numbers(end);
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
}
