#pragma once

#include <boost/circular_buffer.hpp>
#include <boost/container/deque.hpp>
#include <boost/container/flat_map.hpp>
#include <boost/container/flat_set.hpp>
#include <boost/container/list.hpp>
#include <boost/container/map.hpp>
#include <boost/container/set.hpp>
#include <boost/container/slist.hpp>
#include <boost/container/small_vector.hpp>
#include <boost/container/stable_vector.hpp>
#include <boost/container/static_vector.hpp>
#include <boost/container/string.hpp>
#include <boost/container/vector.hpp>
#include <boost/unordered_map.hpp>
#include <boost/unordered_set.hpp>
#include <map>
#include <unordered_map>
#include <vector>

#include "elements.h"

namespace bc = boost::container;

struct Sequences {
    bc::vector<int> vector;
    bc::vector<NoDefault> noDefaults;
    bc::small_vector<std::string, 4> small;
    bc::static_vector<std::string, 70> fixed;
    bc::stable_vector<int> stable;
    bc::deque<int> deque;
    bc::list<bc::string> list;
    bc::slist<int> slist;
    bc::string text;
    boost::circular_buffer<std::string> ring{5};
    boost::circular_buffer_space_optimized<int> tightRing{{50, 3}};
};

struct Tables {
    bc::map<std::string, bc::vector<int>> map;
    bc::multimap<int, int> multimap;
    bc::flat_map<int, std::string> flatMap;
    bc::flat_multimap<int, int> flatMultimap;
    bc::set<int, Direction> set;
    bc::multiset<int> multiset;
    bc::flat_set<int, Direction> flatSet;
    bc::flat_multiset<int> flatMultiset;
    boost::unordered_map<std::string, int> hashMap;
    boost::unordered_multimap<int, int> hashMultimap;
    boost::unordered_set<int, Salted> hashSet;
    boost::unordered_multiset<int> hashMultiset;
};

struct Web {
    bc::small_vector<Link, 2> small;
    bc::deque<Link> deque;
    bc::list<Link> list;
    bc::stable_vector<Link> stable;
    boost::circular_buffer<Link> ring{2};
    bc::flat_map<int, Link> flatMap;
    boost::unordered_multimap<int, Link> hashed;
    bc::vector<std::unique_ptr<Link>> owned;
    bc::set<Link*> chosen;
};

struct Cursor {
    bc::list<int> list;
    bc::list<int>::iterator at;
};

struct Arena {
    bc::vector<int, Tagged<int>> numbers;
};

struct Standard {
    std::vector<int> numbers;
    std::string text;
    std::unordered_map<std::string, int> table;
};
struct Boosted {
    boost::circular_buffer<int> numbers;
    bc::string text;
    boost::unordered_map<std::string, int> table;
};
