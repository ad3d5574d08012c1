// Makes seeded random edits to a container through its meta object, and the same edits to a twin
// through its own methods. Now and then both are edited directly, so the standard library must cope with metart's edits.
#include <metart.h>

#include <algorithm>

#include "shelf.h"
#include "testing.h"
#include "word.h"

namespace {

constexpr int kSteps = 1500;

std::minstd_rand random_numbers(20);

std::size_t below(std::size_t limit) { return random_numbers() % limit; }

void make(int& value) { value = static_cast<int>(below(400)); }
void make(bool& value) { value = below(2) == 1; }
void make(std::string& value) { value = word(static_cast<int>(below(400))); }

template <class T>
T any() {
  T value;
  make(value);
  return value;
}

template <class Sequence>
auto at(Sequence& sequence, std::size_t index) {
  return std::next(sequence.begin(), static_cast<std::ptrdiff_t>(index));
}

template <class Sequence>
void edit_sequence(Sequence& actual, metart::Ref meta) {
  using Element = typename Sequence::value_type;
  std::vector<Element> expected;
  for (int step = 0; step < kSteps; ++step) {
    const Element value = any<Element>();
    const std::size_t size = expected.size(), choice = below(12);
    const std::size_t index = choice % 3 == 0 ? 0 : choice % 3 == 1 ? size : below(size + 1);
    if (choice < 6) {
      meta.call("insert", index, value);
      expected.insert(at(expected, index), value);
    } else if (choice < 10 && size > 0) {
      meta.call("erase", std::min(index, size - 1));
      expected.erase(at(expected, std::min(index, size - 1)));
    } else if (below(10) == 0) {
      expected.resize(below(2) ? below(300) : 0);
      meta.call("resize", expected.size());
    } else {
      expected.resize(size + 1);
      actual.resize(size + 1);
    }
    CHECK(meta.call("size").as<std::size_t>() == expected.size());
    if (step % 8 == 0) CHECK(std::equal(expected.begin(), expected.end(), actual.begin(), actual.end()));
    if (index < expected.size()) CHECK(meta.call("at", index).as<Element>() == expected[index]);
  }
}

// `add` puts a key into a container directly, and `meta_add` through the meta object.
template <class Keyed, class Add, class MetaAdd>
void edit_keyed(Keyed& actual, metart::Ref meta, Add add, MetaAdd meta_add) {
  Keyed expected = actual;
  for (int step = 0; step < kSteps; ++step) {
    const auto key = any<typename Keyed::key_type>();
    const std::size_t choice = below(300);
    if (choice == 0) {
      meta.call("clear");
      expected.clear();
    } else if (choice < 140) {
      meta_add(key, step);
      add(expected, key, step);
    } else if (choice < 200) {
      CHECK(meta.call("erase", key).template as<std::size_t>() == expected.erase(key));
    } else if (choice < 270) {
      add(actual, key, step);
      add(expected, key, step);
    } else {
      CHECK(actual.erase(key) == expected.erase(key));
    }
    CHECK(meta.call("contains", key).template as<bool>() == (expected.count(key) > 0));
    CHECK(actual.count(key) == expected.count(key) && actual.size() == expected.size());
    if (step % 100 == 0) {
      CHECK(std::is_permutation(actual.begin(), actual.end(), expected.begin()));
    }
  }
}

template <class Map>
void edit_map(Map& actual, metart::Ref meta) {
  using Key = typename Map::key_type;
  const auto add = [](Map& map, const Key& key, int value) { map.insert({key, value}); };
  edit_keyed(actual, meta, add, [&](const Key& key, int value) { meta.call("insert", key, value); });
}

template <class Set>
void edit_set(Set& actual, metart::Ref meta) {
  const auto add = [](Set& set, int key, int) { set.insert(key); };
  edit_keyed(actual, meta, add, [&](int key, int) { meta.call("insert", key); });
}

}  // namespace

TEST_CASE("edits through meta objects agree with edits in C++") {
  Sequences sequences;
  edit_sequence(sequences.vector, metart::ref(sequences.vector));
  edit_sequence(sequences.deque, metart::ref(sequences.deque));
  edit_sequence(sequences.list, metart::ref(sequences.list));
  edit_sequence(sequences.forward_list, metart::ref(sequences.forward_list));
  edit_sequence(sequences.bits, metart::ref(sequences.bits));
  edit_sequence(sequences.malloced, metart::ref(sequences.malloced));
  edit_sequence(sequences.pooled, metart::ref(sequences.pooled));

  Keyed keyed;
  edit_map(keyed.map, metart::ref(keyed.map));
  edit_map(keyed.multimap, metart::ref(keyed.multimap));
  edit_map(keyed.hashed, metart::ref(keyed.hashed));
  edit_set(keyed.multiset, metart::ref(keyed.multiset));
  edit_set(keyed.malloced, metart::ref(keyed.malloced));

#ifdef __GLIBCXX__
  Native native;
  edit_map(native.map, metart::ref(native.map));
  edit_set(native.multiset, metart::ref(native.multiset));
#endif
}
