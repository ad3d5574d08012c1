#pragma once

#include <boost/dynamic_bitset.hpp>
#include <boost/enable_shared_from_this.hpp>
#include <boost/intrusive_ptr.hpp>
#include <boost/make_shared.hpp>
#include <boost/multi_array.hpp>
#include <boost/multiprecision/cpp_int.hpp>
#include <boost/optional.hpp>
#include <boost/property_tree/ptree.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <boost/variant.hpp>
#include <boost/weak_ptr.hpp>
#include <vector>

#include "elements.h"

struct Sum;
using Term = boost::variant<int, std::string, boost::recursive_wrapper<Sum>>;
struct Sum {
    Term left, right;
    bool operator==(const Sum& other) const { return left == other.left && right == other.right; }
};
using Nested = boost::make_recursive_variant<int, std::vector<boost::recursive_variant_>>::type;

struct Choices {
    boost::optional<int> number;
    boost::optional<NoDefault> text;
    boost::optional<boost::optional<bool>> twice;
    boost::variant<boost::blank, bool, double, Link> either;
    Term term;
    Nested nested;
    Link* link = nullptr;
    Sum* sum = nullptr;
};

struct Numbers {
    boost::multiprecision::cpp_int big;
    boost::multiprecision::int128_t medium;
    boost::multiprecision::uint256_t wide;
    boost::multiprecision::cpp_rational ratio;
    boost::dynamic_bitset<> bits;
};

struct Grids {
    boost::multi_array<double, 3> empty;
    boost::multi_array<std::string, 2> names{boost::extents[2][3], boost::fortran_storage_order()};
    std::string* name = nullptr;
};

struct Settings {
    boost::property_tree::ptree tree;
};
struct Section {
    boost::property_tree::ptree tree, *current = nullptr;
};

struct Person : boost::enable_shared_from_this<Person> {
    boost::weak_ptr<Person> parent;
    Link badge;
};
struct Counted : boost::intrusive_ref_counter<Counted> {
    int value = 0;
};
struct Owners {
    boost::shared_ptr<Person> parent, child, none;
    boost::shared_ptr<const Person> same;
    boost::weak_ptr<Person> expired;
    boost::shared_ptr<Shape> shape;
    boost::shared_ptr<Link> link;
    boost::shared_ptr<int> number;
    boost::intrusive_ptr<Counted> first, second;
};
