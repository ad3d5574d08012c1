// The start of a random header of virtual methods.
#pragma once
// Hidden virtual functions and ambiguous bases are what it is for.
#pragma GCC diagnostic ignored "-Woverloaded-virtual"
#pragma GCC diagnostic ignored "-Winaccessible-base"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wextra"
#endif

#include <memory>
#include <string>
#include <vector>

// One type for each way in which the ABI passes a class.
enum class Scoped : short {};
struct Empty {};
struct TwoFloats { float x, y; };
struct Mixed { int whole; double real; };
struct Big { long words[5]; };
struct Counted {
    explicit Counted(int value) : value(value) { ++alive; }
    Counted(const Counted& other) : value(other.value) { ++alive; }
    ~Counted() { --alive; }
    int value;
    static inline int alive = 0;
};

// Covariant results. Each conversion moves the pointer, and the last reads a vtable.
struct Padding { virtual ~Padding() = default; long word = 0; };
struct MorePadding { virtual ~MorePadding() = default; long word = 0; };
struct Result0 { virtual ~Result0() = default; long mark = 0; };
struct Result1 : Padding, Result0 {};
struct Result2 : MorePadding, virtual Result1 {};

inline std::string trace;
inline long tags = 0;
// What references and pointers lead to. The callee changes them.
inline int whole;
inline double real;
inline std::string words;

template <class T>
T make(int seed) {
    using Plain = std::remove_cv_t<std::remove_pointer_t<std::remove_reference_t<T>>>;
    static Result2 result;
    static Plain* const none = nullptr;
    if constexpr (std::is_void_v<T>) return (void)none;
    else if constexpr (std::is_base_of_v<Result0, Plain> && std::is_pointer_v<T>) return result.mark = seed, seed % 5 ? &result : none;
    else if constexpr (std::is_base_of_v<Result0, Plain>) return result.mark = seed, result;
    else if constexpr (std::is_same_v<T, const char*>) return &"0123456789"[seed % 10];
    else if constexpr (std::is_pointer_v<T>) return &real;
    else if constexpr (std::is_reference_v<T> && std::is_same_v<Plain, int>) return whole;
    else if constexpr (std::is_same_v<T, std::string&&>) return std::move(words);
    else if constexpr (std::is_reference_v<T> && std::is_same_v<Plain, std::string>) return words;
    else if constexpr (std::is_reference_v<T>) { static Big big; return big = make<Big>(seed); }
    else if constexpr (std::is_same_v<T, std::string>) return std::string(seed % 40, 'a');
    else if constexpr (std::is_same_v<T, std::vector<int>>) return T(seed % 4, seed);
    else if constexpr (std::is_same_v<T, std::unique_ptr<Big>>) return std::make_unique<Big>(make<Big>(seed));
    else if constexpr (std::is_same_v<T, Empty>) return {};
    else if constexpr (std::is_same_v<T, TwoFloats>) return {seed + 0.5f, -1.0f * seed};
    else if constexpr (std::is_same_v<T, Mixed>) return {-seed, seed + 0.25};
    else if constexpr (std::is_same_v<T, Big>) return {{seed, 1, 2, 3, -seed}};
    else if constexpr (std::is_floating_point_v<T>) return seed + T(0.125);
    else return static_cast<T>(seed - 50);
}

template <class T>
std::string shown(const T& it) {
    using std::to_string;
    if constexpr (std::is_arithmetic_v<T>) return to_string(it);
    else if constexpr (std::is_enum_v<T>) return to_string(static_cast<int>(it));
    else if constexpr (std::is_convertible_v<const T&, std::string>) return it;
    else if constexpr (std::is_base_of_v<Result0, T>) return to_string(it.mark) + typeid(it).name();
    else if constexpr (std::is_same_v<T, void*>) return to_string(it == &real);
    else if constexpr (std::is_same_v<T, Empty>) return "empty";
    else if constexpr (std::is_same_v<T, TwoFloats>) return to_string(it.x) + to_string(it.y);
    else if constexpr (std::is_same_v<T, Mixed>) return to_string(it.whole) + to_string(it.real);
    else if constexpr (std::is_same_v<T, Big>) return to_string(it.words[0]) + to_string(it.words[4]);
    else if constexpr (std::is_same_v<T, Counted>) return to_string(it.value);
    else if constexpr (std::is_same_v<T, std::vector<int>>) return it.empty() ? "none" : to_string(it.size() * it.back());
    else return it ? shown(*it) : "null";
}

// Writes through an argument that leads to one of the variables.
template <class T>
void change(T& it) {
    if constexpr (std::is_same_v<T, int>) it += &it == &whole;
    else if constexpr (std::is_same_v<T, double*>) *it += 1;
}

template <class... Values>
void note(Values&&... values) {
    ((trace += shown(values) + ' ', change(values)), ...);
    trace += '\n';
}

template <class Call>
void noteResult(Call call) {
    if constexpr (std::is_void_v<decltype(call())>) call();
    else note(call());
}

// Each base of the latest object, even one to which no cast leads.
struct Part {
    void* address;
    void (*exercise)(void*);
    void (*destroy)(void*);
};
inline std::vector<Part> parts;

template <class T>
void enrol(T* part) {
    parts.push_back({part, [](void* it) { static_cast<T*>(it)->exercise(); }, [](void* it) { delete static_cast<T*>(it); }});
}

