// A library that is extended by subclasses and callbacks.
#pragma once
#include <functional>
#include <memory>
#include <string>

namespace garden {

struct Rose { int thorns = 3; };
struct Fern { int fronds = 5; };

class Visitor {
public:
    virtual ~Visitor() { ++ended; }
    virtual int visit(const Rose& rose) { return rose.thorns; }
    virtual int visit(const Fern& fern) { return fern.fronds; }
    virtual std::string name() const = 0;
    virtual Rose* pick() { return nullptr; }
    int level;
    static inline int ended = 0;

protected:
    explicit Visitor(int level = 1) : level(level) {}
};

inline std::string tour(Visitor& visitor) {
    const std::string rose = std::to_string(visitor.visit(Rose()));
    return visitor.name() + " " + rose + " " + std::to_string(visitor.visit(Fern()));
}

inline int thornsOfPick(Visitor& visitor) { return std::unique_ptr<Rose>(visitor.pick())->thorns; }

struct Gardener {
    void hire(std::unique_ptr<Visitor> hired) { helper = std::move(hired); }
    Visitor* current() { return helper.get(); }
    void dismiss() { helper.reset(); }
    int water(int litres) { return onWater(litres) + (measure ? measure(litres) : 0); }

    std::unique_ptr<Visitor> helper;
    std::function<int(int)> onWater;
    int (*measure)(int) = nullptr;
};

inline int twice(int number) { return 2 * number; }
inline int apply(const std::function<int(int)>& function, int number) { return function(number); }
inline int applyPointer(int (*function)(int), int number) { return function(number); }
inline int applyWithData(int (*function)(void*, int), void* data, int number) { return function(data, number); }
inline std::string label(std::function<std::string(const std::string&, const Rose*)> function) { return function("rose", nullptr); }
inline std::function<int(int)> adder(int more) { return [more](int number) { return number + more; }; }
inline auto doubler() -> int (*)(int) { return twice; }
inline void prune() { throw Rose{9}; }

}  // namespace garden
