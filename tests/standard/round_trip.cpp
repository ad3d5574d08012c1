// Saves standard classes, and checks that the library itself can go on using what is loaded.
#include <ustream.h>

#include <algorithm>

#include "shelf.h"
#include "testing.h"
#include "word.h"

namespace {

void fill(Texts& texts) {
  for (std::size_t length = 0; length < 26; ++length) {
    texts.narrow.emplace_back(length, length % 2 ? 'a' : '\0');
    texts.wide.emplace_back(length, L'\u20ac');
    texts.utf16.emplace_back(length, u'\u00e9');
  }
  texts.path = "/a folder/caf\u00e9.txt";
}

void fill(Sequences& sequences, int from, int to) {
  sequences.valarray.resize(static_cast<std::size_t>(to), 0.5);
  for (int i = from; i < to; ++i) {
    sequences.vector.push_back(word(i));
    i % 3 ? sequences.deque.push_back(word(i)) : sequences.deque.push_front(word(i));
    sequences.list.push_back(word(i));
    sequences.forward_list.push_front(word(i));
    sequences.bits.push_back(i % 3 == 0);
    sequences.pinned.emplace_back(i);
    sequences.malloced.push_front(i);
    sequences.pooled.push_back(i);
  }
}

void fill(Keyed& keyed, int from, int to) {
  for (int i = from; i < to; ++i) {
    keyed.letters.insert(static_cast<char>('a' + i % 26));
    keyed.map[word(i)] = keyed.hashed[word(i)] = i;
    keyed.multimap.emplace(i, -i);
    keyed.multiset.insert(i);
    keyed.malloced.insert(i * 31);
  }
}

void fill(Values& values) {
  values.tuple = {'t', {}, word(39), {7, 2.5}};
  values.array = {word(1), word(38)};
  values.nested.emplace<0>(word(37));
  values.optional.emplace(5);
  values.bitset.set(0).set(69);
  values.complex = {1, -2};
  values.atomic = -3;
  values.time += std::chrono::seconds(1700000000);
  for (int number : {8, 6, 14}) values.stack.push(number), values.heap.push(number);
}

void fill(Pointers& pointers) {
  pointers.made = std::make_shared<Dog>();
  pointers.adopted.reset(new Dog);
  pointers.converted = std::unique_ptr<Animal>(new Dog);
  pointers.adopted->legs = 3;
  pointers.met_first = pointers.converted.get();
  pointers.alias = {pointers.adopted, &pointers.adopted->legs};
  pointers.aligned = std::make_shared<Pinned>(9);
  pointers.watching = pointers.made;
  pointers.expired = std::make_shared<Animal>();
  pointers.unique = std::make_unique<Dog>();
  for (auto* animal : {&pointers.made, &pointers.adopted, &pointers.converted}) {
    pointers.by_address.push(animal->get());
  }
}

// Sets the cursors, or checks that they are as it would set them.
template <class Visit>
void visit_pointers(Shelf& shelf, Visit visit) {
  auto& [cursors, texts, sequences, keyed, values, pointers] = shelf;
  visit(cursors.in_list, {sequences.list.begin(), sequences.list.end()});
  visit(cursors.in_deque, {sequences.deque.cbegin() + 200, sequences.deque.cend()});
  visit(cursors.in_map, {keyed.map.find(word(5)), keyed.map.end()});
  visit(cursors.in_hashed, keyed.hashed.find(word(6)));
  visit(cursors.hashed_end, keyed.hashed.cend());
  visit(cursors.in_forward_list, std::next(sequences.forward_list.begin()));
  visit(cursors.in_vector, sequences.vector.rbegin());
}

template <class T>
using Same = std::common_type_t<T>;

struct Assign {
  template <class T>
  void operator()(T& cursor, const Same<T>& value) const { cursor = value; }
};

struct Compare {
  template <class T>
  void operator()(T& cursor, const Same<T>& value) const { CHECK(cursor == value); }
};

constexpr int kLength = 300;

std::unique_ptr<Shelf> make_shelf() {
  auto shelf = std::make_unique<Shelf>();
  fill(shelf->texts);
  fill(shelf->sequences, 0, kLength);
  fill(shelf->keyed, 0, kLength);
  fill(shelf->values);
  fill(shelf->pointers);
  visit_pointers(*shelf, Assign{});
  shelf->cursors.view = std::string_view(shelf->sequences.vector[30]).substr(2, 5);
  shelf->cursors.reference = std::cref(shelf->sequences.vector[3]);
#if __cplusplus >= 202002L
  shelf->cursors.span = std::span(shelf->sequences.vector).subspan(1, 2);
#endif
  return shelf;
}

void compare(const Sequences& a, const Sequences& b) {
  CHECK(a.vector == b.vector && a.deque == b.deque && a.list == b.list);
  CHECK(a.forward_list == b.forward_list && a.bits == b.bits && a.pinned == b.pinned);
  CHECK(a.malloced == b.malloced && a.pooled == b.pooled);
  CHECK(std::equal(begin(a.valarray), end(a.valarray), begin(b.valarray), end(b.valarray)));
}

void compare(const Keyed& a, const Keyed& b) {
  CHECK(a.letters == b.letters && a.map == b.map && a.multimap == b.multimap);
  CHECK(a.hashed == b.hashed && b.hashed == a.hashed && a.malloced == b.malloced);
  CHECK(a.multiset.size() == b.multiset.size() && a.multiset.count(10) == b.multiset.count(3));
}

void compare(Values& a, Values& b) {
  CHECK(a.tuple == b.tuple && a.array == b.array && a.nested == b.nested);
  CHECK(a.optional == b.optional && a.bitset == b.bitset && a.complex == b.complex);
  CHECK(a.atomic == b.atomic && a.time == b.time && a.stack == b.stack);
  CHECK(!b.function && !b.any.has_value());
  b.heap.push(20);
  b.heap.pop();
  CHECK(b.heap.top() % 7 == 6);
  std::lock_guard outer(b.mutex), inner(b.mutex);
}

void check(Pointers& pointers) {
  for (auto* animal : {&pointers.made, &pointers.adopted, &pointers.converted}) {
    CHECK(dynamic_cast<Dog*>(animal->get()) && (*animal)->shared_from_this() == *animal);
  }
  CHECK(pointers.met_first == pointers.converted.get());
  CHECK(pointers.alias.get() == &pointers.adopted->legs && *pointers.alias == 3);
  CHECK(pointers.adopted.use_count() == 2 && pointers.made.use_count() == 1);
  CHECK(pointers.aligned->value == 9 && dynamic_cast<Dog*>(pointers.unique.get()));
  CHECK(pointers.watching.lock() == pointers.made && pointers.expired.expired());
  CHECK(pointers.by_address.top() == std::max({pointers.made, pointers.adopted, pointers.converted}).get());
  pointers.made.reset();
  CHECK(pointers.watching.expired());
}

void check(std::unique_ptr<Shelf> copy) {
  const auto original = make_shelf();
  auto &a = *original, &b = *copy;
  CHECK(a.texts.narrow == b.texts.narrow && a.texts.wide == b.texts.wide);
  CHECK(a.texts.utf16 == b.texts.utf16 && b.texts.path.filename() == "caf\u00e9.txt");
  const auto grow = [](auto& text) {
    CHECK(text.c_str()[text.size()] == 0);
    text.append(5, 'g');
  };
  for (auto& text : b.texts.narrow) grow(text);
  for (auto& text : b.texts.wide) grow(text);
  compare(a.values, b.values);
  check(b.pointers);

  visit_pointers(b, Compare{});
  CHECK(b.cursors.in_deque[0][-150] == a.sequences.deque[50]);
  CHECK(b.cursors.view.data() == b.sequences.vector[30].c_str() + 2 && b.cursors.view.size() == 5);
  CHECK(&b.cursors.reference->get() == &b.sequences.vector[3]);

  for (int round = 1; round <= 2; ++round) {
    compare(a.sequences, b.sequences);
    compare(a.keyed, b.keyed);
    for (Shelf* shelf : {&a, &b}) {
      for (int i = round; i < kLength; i += 3) {
        shelf->sequences.deque.pop_front();
        shelf->keyed.map.erase(word(i));
        shelf->keyed.hashed.erase(word(i));
        shelf->keyed.malloced.erase(i * 31);
      }
      fill(shelf->sequences, round * kLength, (round + 1) * kLength);
      fill(shelf->keyed, round * kLength, (round + 1) * kLength);
    }
  }
}

template <class T>
std::unique_ptr<T> reload(const T& original) {
  return std::unique_ptr<T>(ustream::load<T>(ustream::dump(original)));
}

TEST_CASE("a copy of a copy has the same bytes") {
  const auto original = make_shelf();
  original->pointers.by_address = {};
  const auto copy = reload(*original);
  CHECK(ustream::equal(*original, *copy));
  CHECK(ustream::dump(*copy) == ustream::dump(*original));
  const auto &a = original->keyed, &b = copy->keyed;
  CHECK(std::equal(a.hashed.begin(), a.hashed.end(), b.hashed.begin()));
  CHECK(std::equal(a.multiset.begin(), a.multiset.end(), b.multiset.begin()));
#if __cplusplus >= 202002L
  CHECK(copy->cursors.span.data() == &copy->sequences.vector[1] && copy->cursors.span.size() == 2);
#endif
}

TEST_CASE("empty containers can be filled") {
  Shelf original{};
  const auto copy = reload(original);
  for (Shelf* shelf : {&original, copy.get()}) {
    fill(shelf->sequences, 0, 50);
    fill(shelf->keyed, 0, 50);
  }
  compare(original.sequences, copy->sequences);
  compare(original.keyed, copy->keyed);
}

TEST_CASE("native classes come back") {
  Native original;
  original.engine.discard(5);
#ifdef __GLIBCXX__
  for (int i = 0; i < 50; ++i) original.map[word(i)] = i, original.multiset.insert(i % 5);
  original.in_map = original.map.find(word(7));
  original.again = original.shared = std::tr1::shared_ptr<int>(new int(4));
  original.tuple = std::tr1::make_tuple('t', 1.5);
#endif
  const auto copy = reload(original);
  CHECK(copy->engine() == original.engine());
#ifdef __GLIBCXX__
  CHECK(std::distance(copy->in_map, copy->map.end()) == std::distance(original.in_map, original.map.end()));
  for (int i = 50; i < 200; ++i) copy->map[word(i)] = i;
  for (int i = 0; i < 200; ++i) CHECK(copy->map.find(word(i))->second == i);
  CHECK(copy->multiset.count(3) == 10 && copy->tuple == original.tuple);
  CHECK(*copy->shared == 4 && copy->again == copy->shared && copy->shared.use_count() == 2);
#endif
}

// A sanitizer sees whether the failed load frees all that it had built.
template <class Map>
void equal_keys_fail_the_load(Map Keyed::*map) {
  const auto shelf = make_shelf();
  const_cast<std::string&>((shelf->keyed.*map).find(word(9))->first) = word(8);
  const std::string bytes = ustream::dump(*shelf);
  const metart::Error error = errorOf([&] { ustream::load<Shelf>(bytes); });
  CHECK(has(error.what(), "are equal"));
}

TEST_CASE("equal keys fail the load") {
  equal_keys_fail_the_load(&Keyed::map);
  equal_keys_fail_the_load(&Keyed::hashed);
}

TEST_CASE("what cannot be saved is refused") {
  FAILS(ustream::dump(Refused{[] { return 1; }, {}, {}}), METART_REFUSED, "function");
  FAILS(ustream::dump(Refused{{}, std::shared_ptr<int>(new int, CountingDeleter{}), {}}), METART_REFUSED, "CountingDeleter");
  FAILS(ustream::dump(Refused{{}, {}, std::error_code()}), METART_REFUSED, "error_code");
}

TEST_CASE("a shelf comes back") { check(reload(*make_shelf())); }

TEST_CASE("a shelf is saved to $SHELF") {
  ustream::Uostream out(std::filesystem::path(std::getenv("SHELF")));
  out << *make_shelf();
  out.close();
}

// It runs by itself, on what a build with another standard library has saved.
TEST_CASE("a shelf loads from $SHELF" * doctest::skip()) {
  Shelf* shelf = nullptr;
  ustream::Uistream(std::filesystem::path(std::getenv("SHELF"))) >> shelf;
  check(std::unique_ptr<Shelf>(shelf));
}

}  // namespace
