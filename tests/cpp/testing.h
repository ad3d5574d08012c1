// What every C++ suite includes: doctest, and a check for metart's errors.
#pragma once

#include <doctest/doctest.h>
#include <metart.h>

#include <string>

// Our checks join conditions with &&, which doctest's own CHECK refuses to take apart.
#undef CHECK
#define CHECK(...) CHECK_UNARY(bool(__VA_ARGS__))

// Checks that `action` throws a metart::Error of this kind, whose message has each of these texts.
#define FAILS(action, kind, ...) expectError(__FILE__, __LINE__, errorOf([&] { action; }), kind, {__VA_ARGS__})

inline std::string text(const metart::Handle& value) { return value.as<std::string>(); }
inline int number(const metart::Handle& value) { return value.as<int>(); }
inline bool has(const std::string& whole, const char* part) { return whole.find(part) != std::string::npos; }

// The error that `action` throws, or else one of the kind METART_OTHER.
template <class Action>
metart::Error errorOf(Action action) {
    try {
        action();
    } catch (const metart::Error& error) {
        return error;
    }
    return metart::Error(METART_OTHER, "no error");
}

inline void expectError(const char* file, int line, const metart::Error& error, metart_error_kind kind,
                        std::initializer_list<const char*> texts) {
    bool isExpected = error.kind() == kind;
    for (const char* part : texts) isExpected = isExpected && has(error.what(), part);
    if (!isExpected) ADD_FAIL_CHECK_AT(file, line, "not the expected error: kind ", int(error.kind()), ", ", doctest::String(error.what()));
}
