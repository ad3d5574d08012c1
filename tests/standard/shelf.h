// Holds each kind of standard class that metart has an adapter for.
#pragma once

#include <any>
#include <array>
#include <atomic>
#include <bitset>
#include <chrono>
#include <complex>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <forward_list>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <memory_resource>
#include <mutex>
#include <optional>
#include <queue>
#include <random>
#include <set>
#include <stack>
#include <string>
#include <string_view>
#include <system_error>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <valarray>
#include <variant>
#include <vector>
#if __cplusplus >= 202002L
#include <span>
#endif
#ifdef __GLIBCXX__
#include <tr1/memory>
#include <tr1/tuple>
#include <tr1/unordered_map>
#include <tr1/unordered_set>
#endif

// Has no default constructor, and cannot be copied or moved.
struct alignas(32) Pinned {
  explicit Pinned(int value) : value(value) {}
  Pinned(const Pinned&) = delete;
  bool operator==(const Pinned& other) const { return value == other.value; }
  int value;
};

// Compares and hashes by a remainder, so that its state decides which keys are equal.
struct Modulo {
  explicit Modulo(int divisor) : divisor(divisor) {}
  bool operator()(int a, int b) const { return a % divisor < b % divisor; }
  std::size_t operator()(int a) const noexcept { return static_cast<std::size_t>(a % divisor); }
  int divisor;
};

struct SameRemainder {
  bool operator()(int a, int b) const { return a % divisor == b % divisor; }
  int divisor;
};

// A sanitizer reports it if its memory is mixed with that of `operator new`.
template <class T>
struct Mallocator {
  using value_type = T;
  Mallocator() = default;
  template <class U>
  Mallocator(const Mallocator<U>&) {}
  T* allocate(std::size_t count) { return static_cast<T*>(std::malloc(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t) { std::free(memory); }
  bool operator==(const Mallocator&) const { return true; }
  bool operator!=(const Mallocator&) const { return false; }
};

struct Texts {
  std::vector<std::string> narrow;
  std::vector<std::wstring> wide;
  std::vector<std::u16string> utf16;
  std::filesystem::path path;
};

struct Sequences {
  std::vector<std::string> vector;
  std::deque<std::string> deque;
  std::list<std::string> list;
  std::forward_list<std::string> forward_list;
  std::vector<bool> bits;
  std::valarray<double> valarray;
  std::list<Pinned> pinned;
  std::deque<int, Mallocator<int>> malloced;
  std::pmr::vector<int> pooled;
};

struct Keyed {
  std::set<char> letters;
  std::map<std::string, int> map;
  std::multimap<int, int, Modulo> multimap{Modulo(7)};
  std::unordered_map<std::string, int> hashed;
  std::unordered_multiset<int, Modulo, SameRemainder> multiset{0, Modulo(7), SameRemainder{7}};
  std::unordered_set<int, std::hash<int>, std::equal_to<int>, Mallocator<int>> malloced;
};

struct Values {
  std::tuple<char, std::monostate, std::string, std::pair<short, double>> tuple;
  std::array<std::string, 2> array;
  std::array<int, 0> nothing;
  std::variant<std::variant<int, std::string>, std::optional<float>> nested;
  std::optional<Pinned> optional;
  std::bitset<70> bitset;
  std::complex<double> complex;
  std::atomic<long> atomic{0};
  std::chrono::time_point<std::chrono::system_clock, std::chrono::seconds> time;
  std::stack<int, std::vector<int>> stack;
  std::priority_queue<int, std::vector<int>, Modulo> heap{Modulo(7)};
  std::function<int()> function;
  std::any any;
  std::recursive_mutex mutex;
  std::condition_variable condition;
};

struct Animal : std::enable_shared_from_this<Animal> {
  virtual ~Animal() = default;
  int legs = 0;
};

struct Collar {
  virtual ~Collar() = default;
  int size = 0;
};

struct Dog : Collar, Animal {};

struct CountingDeleter {
  void operator()(int* number) const { delete number; }
  int count = 0;
};

struct Pointers {
  Animal* met_first = nullptr;
  std::shared_ptr<Animal> made, adopted, converted;
  std::shared_ptr<const int> alias;
  std::shared_ptr<Pinned> aligned;
  std::weak_ptr<Animal> watching, expired;
  std::unique_ptr<Animal> unique;
  std::priority_queue<const Animal*> by_address;
};

// The iterators come first, so that a save visits them before their containers.
struct Cursors {
  std::vector<std::list<std::string>::iterator> in_list;
  std::vector<std::deque<std::string>::const_iterator> in_deque;
  std::vector<std::map<std::string, int>::iterator> in_map;
  std::unordered_map<std::string, int>::const_iterator in_hashed, hashed_end;
  std::forward_list<std::string>::iterator in_forward_list;
  std::vector<std::string>::reverse_iterator in_vector;
  std::string_view view;
  std::optional<std::reference_wrapper<const std::string>> reference;
#if __cplusplus >= 202002L
  std::span<const std::string> span;
#endif
};

// What any standard library can load from any other.
struct Shelf {
  Cursors cursors;
  Texts texts;
  Sequences sequences;
  Keyed keyed;
  Values values;
  Pointers pointers;
};

// What only the same library can load.
struct Native {
  std::minstd_rand engine;
#ifdef __GLIBCXX__
  std::tr1::unordered_map<std::string, int>::iterator in_map;
  std::tr1::unordered_map<std::string, int> map;
  std::tr1::unordered_multiset<int> multiset;
  std::tr1::shared_ptr<int> shared, again;
  std::tr1::tuple<char, double> tuple;
#endif
};

struct Refused {
  std::function<int()> function;
  std::shared_ptr<int> shared;
  std::optional<std::error_code> error;
};
