// Containers, strings and optionals that have adapters: Boost's, and some of the library's own.
#pragma once

#include <boost/circular_buffer.hpp>
#include <boost/container/flat_map.hpp>
#include <boost/container/flat_set.hpp>
#include <boost/container/list.hpp>
#include <boost/container/small_vector.hpp>
#include <boost/container/string.hpp>
#include <boost/optional.hpp>
#include <boost/rational.hpp>
#include <string>
#include <vector>

namespace shop {

namespace bc = boost::container;

struct Item {
    std::string name;
    int price = 0;
};
enum class Size { small, large };

struct Stock {
    bc::small_vector<int, 2> counts{1, 2, 3};
    bc::small_vector<Item, 2> items{{"pen", 2}};
    bc::small_vector<Size, 2> sizes;
    bc::list<bc::string> words{"a", "b"};
    bc::flat_map<bc::string, Item> by_name{{"pen", {"pen", 2}}};
    bc::flat_multimap<int, int> repeats{{1, 10}, {1, 11}};
    bc::flat_set<int> codes{7};
    bc::flat_multiset<int> bag{7};
    bc::string title = "stock";
    boost::optional<Item> offer;
    boost::circular_buffer<int> recent = boost::circular_buffer<int>(2);
};

inline bc::small_vector<Item, 2> items_of(Stock stock) { return stock.items; }
inline bc::flat_map<bc::string, int> doubled(bc::flat_map<bc::string, int> map) {
    for (auto& entry : map) entry.second *= 2;
    return map;
}
inline bc::flat_multimap<int, int> repeats_of(const Stock& stock) { return stock.repeats; }
inline bc::flat_set<int> same(const bc::flat_set<int>& set) { return set; }
inline bc::string shout(const bc::string& text) { return text + "!"; }
inline boost::optional<int> next(boost::optional<int> n) { return n ? *n + 1 : n; }
inline void add_one(bc::small_vector<int, 2>& counts) { counts.push_back(1); }

class Shelf {
public:
    int count() const { return items_.size(); }
    Item& get(int at) { return items_[at]; }
    void put(Item item) { items_.push_back(item); }

private:
    std::vector<Item> items_;
};
inline int total(const Shelf& shelf) {
    int sum = 0;
    for (int at = 0; at < shelf.count(); ++at) sum += const_cast<Shelf&>(shelf).get(at).price;
    return sum;
}

// Its keys and its values lie apart, so its entries exist only as copies.
class Prices {
public:
    void set(std::string name, int price) { names_.push_back(name), prices_.push_back(price); }

private:
    std::vector<std::string> names_;
    std::vector<int> prices_;
};

class Label {
public:
    Label(const char* text = "", std::size_t size = 0) : text_(text, size) {}
    const char* data() const { return text_.data(); }
    std::size_t size() const { return text_.size(); }

private:
    std::string text_;
};

struct Discount {
    boost::rational<int> share{1, 2};
};

}  // namespace shop
