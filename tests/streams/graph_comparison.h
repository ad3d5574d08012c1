// Compares an object graph with its copy in plain C++, from field lists that the tests write out.
//
// Invariant: nothing here uses metart or ustream, so a fault in them cannot hide itself.
//
//     FIELDS(Tree, it.name, follow(it.root), follow(it.weights, it.count), it.selected);
//
// Values must be equal. `follow` compares what a raw pointer leads to. Every pointer, followed or
// not, must lead to the same place in the copy as it does in the original.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <typeindex>
#include <unordered_map>
#include <variant>
#include <vector>

template <class T>
struct Fields;

template <class T, class = void>
constexpr bool hasFields = false;
template <class T>
constexpr bool hasFields<T, decltype(void(&Fields<T>::of))> = true;

// Lists what `it`, an object of the class, holds. Besides fields, the list may have computed
// numbers, strings and pointers.
#define FIELDS(Class, ...)                                                 \
    template <>                                                            \
    struct Fields<Class> {                                                 \
        static auto of(const Class& it) { return fieldList(__VA_ARGS__); } \
    }

// A string that a field list computes. Nothing in the graph can point into it.
struct ComputedText {
    ComputedText(std::string text) : text(std::move(text)) {}
    std::string text;
};

// Holds fields by reference, and computed values by value.
template <class... Field>
std::tuple<std::conditional_t<std::is_same_v<Field, std::string>, ComputedText, Field>...> fieldList(Field&&... fields) {
    return {std::forward<Field>(fields)...};
}

template <class T>
struct Pointees {
    const T* first;
    std::size_t count;
};

template <class T>
Pointees<T> follow(const T* first, std::size_t count = 1) {
    return {first, first ? count : 0};
}

class GraphComparison {
public:
    // Says how the graphs differ, or nothing.
    template <class T>
    static std::string firstFault(const T& original, const T& copy) {
        GraphComparison it;
        it.compare(follow(&original), follow(&copy));
        while (!it.pending.empty()) {
            const auto next = std::move(it.pending.back());
            it.pending.pop_back();
            next();
        }
        it.checkAddresses();
        return it.fault;
    }

private:
    using Address = std::uintptr_t;

    // Memory of the original, and where its counterpart begins in the copy.
    struct Range {
        Address begin, end, counterpart;
        Address translate(Address address) const { return counterpart + (address - begin); }
    };

    struct PointerPair {
        Address original, copy;
        // What it is when its target is no part of the graph: null for a weak_ptr, or the same static.
        Address outside;
        const char* type;
    };

    template <class T>
    static Address addressOf(const T* pointer) { return reinterpret_cast<Address>(pointer); }

    template <class T>
    void expect(bool isRight, const char* problem) {
        if (!isRight && fault.empty()) fault = std::string(problem) + ", at a " + typeid(T).name();
    }

    template <class T>
    void compare(const T& a, const T& b) {
        if constexpr (hasFields<T>) {
            compareEach(Fields<T>::of(a), Fields<T>::of(b));
        } else if constexpr (std::is_floating_point_v<T>) {
            expect<T>(a == b && std::signbit(a) == std::signbit(b), "values differ");
        } else if constexpr (std::is_pointer_v<T> && !std::is_function_v<std::remove_pointer_t<T>>) {
            pointers.push_back({addressOf(a), addressOf(b), addressOf(a), typeid(T).name()});
        } else if constexpr (std::is_scalar_v<T>) {
            expect<T>(a == b, "values differ");
        } else {
            compareContainers(a, b);
        }
    }

    template <class Tuple>
    void compareEach(const Tuple& a, const Tuple& b) {
        std::apply([&](const auto&... left) { std::apply([&](const auto&... right) { (compare(left, right), ...); }, b); }, a);
    }

    void compare(const ComputedText& a, const ComputedText& b) { expect<ComputedText>(a.text == b.text, "values differ"); }

    // Any container whose order is part of its value. Anything else that gets here lacks its FIELDS.
    template <class Container>
    void compareContainers(const Container& a, const Container& b) {
        expect<Container>(std::size(a) == std::size(b), "sizes differ");
        for (auto left = std::begin(a), right = std::begin(b); left != std::end(a) && right != std::end(b); ++left, ++right)
            compare(follow(&*left), follow(&*right));
    }

    // Objects wait in `pending`, so that a deep graph needs no deep stack.
    template <class T>
    void compare(const Pointees<T>& a, const Pointees<T>& b) {
        compare(a.first, b.first);
        expect<T>(a.count == b.count, "sizes differ");
        if (a.count != b.count || a.count == 0) return;
        expect<T>(a.first != b.first, "the copy shares an object with the original");
        if (!visited.emplace(addressOf(a.first), a.count, typeid(T)).second) return;
        objects.push_back({addressOf(a.first), addressOf(a.first + a.count), addressOf(b.first)});
        pending.push_back([this, a, b] {
            for (std::size_t at = 0; at < a.count; ++at) compare(a.first[at], b.first[at]);
        });
    }

    template <class T>
    void compare(const std::vector<T>& a, const std::vector<T>& b) {
        if constexpr (std::is_same_v<T, bool>) expect<std::vector<T>>(a == b, "values differ");
        else if (!a.empty() || !b.empty()) compare(follow(a.data(), a.size()), follow(b.data(), b.size()));
    }

    template <class Char>
    void compare(const std::basic_string<Char>& a, const std::basic_string<Char>& b) {
        expect<std::basic_string<Char>>(a == b, "values differ");
        texts.push_back({addressOf(a.data()), addressOf(a.data() + a.size()), addressOf(b.data())});
    }

    void compare(const std::string_view& a, const std::string_view& b) {
        expect<std::string_view>(a == b, "values differ");
        compare(a.data(), b.data());
    }

    template <class Key, class Value>
    void compare(const std::unordered_map<Key, Value>& a, const std::unordered_map<Key, Value>& b) {
        expect<Key>(a.size() == b.size(), "sizes differ");
        for (const auto& entry : a) {
            const auto found = b.find(entry.first);
            compare(follow(&entry), follow(found == b.end() ? nullptr : &*found));
        }
    }

    template <class First, class Second>
    void compare(const std::pair<First, Second>& a, const std::pair<First, Second>& b) {
        compare(a.first, b.first), compare(a.second, b.second);
    }

    template <class T>
    void compare(const std::optional<T>& a, const std::optional<T>& b) {
        compare(follow(a ? &*a : nullptr), follow(b ? &*b : nullptr));
    }

    template <class... T>
    void compare(const std::variant<T...>& a, const std::variant<T...>& b) {
        (compare(follow(std::get_if<T>(&a)), follow(std::get_if<T>(&b))), ...);
    }

    void compare(const std::monostate&, const std::monostate&) {}

    template <class T>
    void compare(const std::unique_ptr<T>& a, const std::unique_ptr<T>& b) { compare(follow(a.get()), follow(b.get())); }

    template <class T>
    void compare(const std::shared_ptr<T>& a, const std::shared_ptr<T>& b) { compare(follow(a.get()), follow(b.get())); }

    template <class T>
    void compare(const std::weak_ptr<T>& a, const std::weak_ptr<T>& b) {
        pointers.push_back({addressOf(a.lock().get()), addressOf(b.lock().get()), 0, typeid(a).name()});
    }

    // Sorts the ranges, and joins those that overlap. They must lie the same way in the other graph.
    void merge(std::vector<Range>& ranges, const char* problem) {
        std::sort(ranges.begin(), ranges.end(), [](const Range& a, const Range& b) { return a.begin < b.begin; });
        std::vector<Range> merged;
        for (const Range& range : ranges) {
            if (merged.empty() || merged.back().end <= range.begin) merged.push_back(range);
            if (merged.back().translate(range.begin) != range.counterpart && fault.empty()) fault = problem;
            merged.back().end = std::max(merged.back().end, range.end);
        }
        ranges = merged;
    }

    void checkAddresses() {
        std::vector<Range> reversed;
        for (const Range& it : objects) reversed.push_back({it.counterpart, it.translate(it.end), it.begin});
        merge(reversed, "separate objects overlap in the copy");
        merge(objects, "an object's parts are separate in the copy");
        merge(texts, "a string has two copies");
        for (const PointerPair& pointer : pointers) {
            bool isInside = false, isRight = false;
            for (const std::vector<Range>* ranges : {&objects, &texts}) {
                // A pointer to the end of one range may also be the start of the next.
                auto range = std::partition_point(ranges->begin(), ranges->end(), [&](const Range& it) { return it.end < pointer.original; });
                for (; range != ranges->end() && range->begin <= pointer.original; ++range)
                    isInside = true, isRight |= range->translate(pointer.original) == pointer.copy;
            }
            if (!isInside) isRight = pointer.copy == pointer.outside;
            if (!isRight && fault.empty()) fault = std::string("a pointer leads elsewhere, at a ") + pointer.type;
        }
    }

    std::string fault;
    std::vector<std::function<void()>> pending;
    std::set<std::tuple<Address, std::size_t, std::type_index>> visited;
    // Strings' characters are kept apart, since they lie inside a short string and outside a long one.
    std::vector<Range> objects, texts;
    std::vector<PointerPair> pointers;
};
