// The classes of others.cpp.
#pragma once

#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace others {

#define OTHERS_TEN(each, prefix) \
    each(prefix##0) each(prefix##1) each(prefix##2) each(prefix##3) each(prefix##4) \
    each(prefix##5) each(prefix##6) each(prefix##7) each(prefix##8) each(prefix##9)
#define OTHERS_FORTY(each) OTHERS_TEN(each, 1) OTHERS_TEN(each, 2) OTHERS_TEN(each, 3) OTHERS_TEN(each, 4)

// 120 fields, with padding between them.
#define OTHERS_FIELDS(n) bool flag##n = true; int count##n = n; double ratio##n = n;
struct Wide {
    OTHERS_FORTY(OTHERS_FIELDS)
};

// 40 classes under one base.
struct Event {
    virtual ~Event() = default;
    long time = 0;
};
#define OTHERS_CLASS(n) struct Event##n : Event { int detail = n; };
OTHERS_FORTY(OTHERS_CLASS)

// The same class before and after it changed.
struct Before {
    int id = 0;
    float price = 0;
    std::string name = "name";
    std::string note = "note";
};
struct After {
    std::string name;
    double price = 0;
    long id = 0;
    int stock = 1;
};

struct Link {
    int value = 0;
    Link* next = nullptr;
};

template <class T>
struct Many {
    std::vector<T> items;
};

struct Lru {
    std::list<std::pair<int, int>> order;
    std::map<int, std::list<std::pair<int, int>>::iterator> index;
};

// Members that no plan has a short way for.
struct Setting {
    std::optional<double> limit;
    std::variant<int, std::string> value;
    std::map<int, int> weights;
    std::deque<float> history;
    std::vector<bool> flags;
};

// A small graph.
struct Product {
    std::string name;
    double price = 0;
};
struct Line {
    std::shared_ptr<Product> product;
    int quantity = 0;
};
struct Order {
    std::vector<Line> lines;
    std::unique_ptr<Event> placed;
};

struct Used {
    Many<Setting> settings;
    Many<std::shared_ptr<Product>> products;
    Many<Wide> wide;
    Many<std::unique_ptr<Event>> events;
    Many<std::string> strings;
    Many<Before> before;
    Many<After> after;
};

}  // namespace others
