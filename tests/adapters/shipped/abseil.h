#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>
#include <absl/container/fixed_array.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>
#include <absl/container/node_hash_map.h>
#include <absl/container/node_hash_set.h>
#include <absl/status/status.h>
#include <absl/strings/cord.h>
#include <absl/types/optional.h>
#include <absl/types/variant.h>

#include "elements.h"

struct Containers {
    explicit Containers(int size) : fixed(size), noDefaults(size, NoDefault("none")) {}
    absl::flat_hash_map<std::string, absl::InlinedVector<int, 4>> flatMap;
    absl::node_hash_map<int, std::string> nodeMap;
    absl::flat_hash_set<int, Salted> flatSet{0, Salted{17}};
    absl::node_hash_set<std::string> nodeSet;
    absl::btree_map<std::string, int> treeMap;
    absl::btree_multimap<int, int> treeMultimap;
    absl::btree_set<int, Direction> treeSet{Direction{true}};
    absl::btree_multiset<int> treeMultiset;
    absl::FixedArray<std::string, 4> fixed;
    absl::FixedArray<NoDefault, 4> noDefaults;
};

struct Web {
    absl::flat_hash_map<int, Link> flat;
    absl::btree_map<int, Link> tree;
    absl::InlinedVector<Link, 4> inlined;
    absl::flat_hash_map<Link*, std::unique_ptr<Link>> owned;
};

struct Reply {
    absl::Cord body;
    absl::Status status;
    absl::optional<std::string> note;
    absl::variant<int, std::string> id;
};
