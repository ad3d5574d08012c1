// The two outcomes of a save that the stream suites check: a right copy, or a refusal.
#pragma once

#include "graph_comparison.h"
#include "testing.h"

#include <ustream.h>

// Checks that saving `root` is refused, with a message that has each of these texts.
#define REFUSED(root, ...) FAILS(ustream::dump(root), METART_REFUSED, __VA_ARGS__)

// Checks that two graphs are equal: first in plain C++, and then by ustream's own comparison.
template <class T>
void checkEqual(const T& original, const T& copy, const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    const std::string fault = GraphComparison::firstFault(original, copy);
    if (!fault.empty()) ADD_FAIL_CHECK_AT(file, line, "the copy is wrong: ", doctest::String(fault.c_str()));
    for (const auto& it : ustream::diff(original, copy))
        ADD_FAIL_CHECK_AT(file, line, doctest::String((it.path + ": " + it.left + " -> " + it.right).c_str()));
}

// Saves and loads `original`, and checks the copy. Each class in the graph needs its FIELDS.
template <class T>
std::unique_ptr<T> copyOf(const T& original, const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    const std::string bytes = ustream::dump(original);
    std::unique_ptr<T> copy(ustream::load<T>(bytes));
    checkEqual(original, *copy, file, line);
    if (ustream::dump(original) != bytes) ADD_FAIL_CHECK_AT(file, line, "a second save gave other bytes");
    return copy;
}
