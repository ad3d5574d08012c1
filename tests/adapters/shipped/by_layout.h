// Classes that the first release saved by their fields, in ../version1/by_layout.ust.
#pragma once

#include <QMap>
#include <QQueue>
#include <QString>
#include <boost/container/vector.hpp>
#include <boost/dynamic_bitset.hpp>
#include <boost/intrusive_ptr.hpp>
#include <boost/multiprecision/cpp_int.hpp>
#include <boost/optional.hpp>
#include <boost/shared_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

struct Counted : boost::intrusive_ref_counter<Counted> {
    int value = 0;
};

struct ByLayout {
    QMap<int, std::string> map, twin, noMap;
    std::vector<QMap<int, double>> maps;
    boost::optional<int> some, none;
    int* inside = nullptr;
    boost::dynamic_bitset<> bits;
    boost::multiprecision::int128_t medium;
    boost::intrusive_ptr<Counted> first, second;
    nlohmann::json json;
    // These could be saved only while they were empty.
    QString text;
    QQueue<int> queue;
    boost::container::vector<int> vector;
    boost::shared_ptr<Counted> shared;
};

inline void fill(ByLayout& it) {
    it.twin = it.map = {{1, "one"}, {2, "two"}};
    it.maps = {{{3, 0.5}}, {}};
    it.some = 7, it.inside = &*it.some;
    it.bits.resize(70), it.bits.set(69);
    it.medium = -(boost::multiprecision::int128_t(1) << 90);
    it.first = it.second = new Counted, it.first->value = 4;
    it.json = {{"list", {1, -2, 0.5, nullptr, true}}, {"text", "café"}};
}
