#pragma once

#include <map>
#include <string>

namespace geo {

/// How a shape is <b>drawn</b> | filled.
enum class Style : unsigned long long { outline, solid = ~0ull };

/// Anything with an area.
class Shape {
public:
    virtual ~Shape() = default;
    /// In square [units](x).
    virtual double area() const = 0;
    static constexpr double huge = __builtin_inf();

private:
    char tag_;
};

struct Named {
    std::map<std::string, int> names;
};

class Circle : public Shape, protected virtual Named {
public:
    explicit Circle(double radius = 1.5) : radius_(radius) {}
    double area() const override { return 3 * radius_ * radius_; }
    int operator|(char mark) const { return mark == '`'; }
    void shrink() = delete;

private:
    double radius_;
    unsigned dirty_ : 3;
    union {
        int id_;
        const Shape* twin_;
    };
};

template <char Mark> struct Marked : Named {};
struct Quoted : Marked<'"'> {};

using Disc = Circle;
inline int twice(int n) { return 2 * n; }
const int limit = 7;

}  // namespace geo
