// Carries objects from one run of a suite to the next, through files in the working folder.
#pragma once

#include <ustream.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <memory>
#include <string>
#include <vector>

#include "testing.h"

// Checks that saving `root` is refused, with a message that has each of these texts.
#define REFUSED(root, ...) FAILS(ustream::dump(root), METART_REFUSED, __VA_ARGS__)

// A text that no string keeps inside itself.
inline std::string word(int number) { return "a word that needs a block of its own, number " + std::to_string(number); }

// Empty, inline and grown.
inline constexpr int sizes[] = {0, 2, 70};

template <class T>
std::unique_ptr<T> loadFile(const std::string& name) {
    std::ifstream file(name, std::ios::binary);
    return std::unique_ptr<T>(ustream::load<T>(std::string(std::istreambuf_iterator<char>(file), {})));
}

inline int carriedSoFar = 0;

// The copy of `original`. The first run saves it, and the second loads what the first has saved.
template <class T>
std::unique_ptr<T> carried(const T& original) {
    const std::string name = std::to_string(++carriedSoFar) + ".ust", bytes = ustream::dump(original);
    if (!std::filesystem::exists(name)) std::ofstream(name, std::ios::binary) << bytes;
    auto copy = loadFile<T>(name);
    for (const auto& it : ustream::diff(original, *copy))
        FAIL_CHECK(doctest::String((name + ", " + it.path + ": " + it.left + " -> " + it.right).c_str()));
    return copy;
}

// A `To`, loaded from the stream of a `From` that it once was.
template <class To, class From>
std::unique_ptr<To> changed(const From& original) {
    return std::unique_ptr<To>(ustream::load<To>(ustream::dump(original)));
}

template <class Range>
auto listOf(const Range& range) {
    return std::vector<std::decay_t<decltype(*range.begin())>>(range.begin(), range.end());
}
