// The checks of the C++ API's tests. Each failure is printed, and the program then exits with 1.
#pragma once

#include <metart.h>

#include <cstdio>
#include <string>

inline int failures = 0;

inline void report(const char* file, int line, const std::string& problem) {
    std::fprintf(stderr, "%s:%d: %s\n", file, line, problem.c_str());
    ++failures;
}

template <class Body>
void check(const char* file, int line, const char* source, Body body) {
    try {
        if (!body()) report(file, line, std::string("false: ") + source);
    } catch (const metart::Error& error) {
        report(file, line, error.what());
    }
}

inline void expect(const char* file, int line, const metart::Error& error, metart_error_kind kind, const char* text) {
    if (error.kind() != kind || std::string(error.what()).find(text) == std::string::npos)
        report(file, line, "kind " + std::to_string(error.kind()) + ": " + error.what());
}

#define CHECK(...) check(__FILE__, __LINE__, #__VA_ARGS__, [&] { return __VA_ARGS__; })

#define REFUSED(kind, text, ...)                             \
    try {                                                    \
        __VA_ARGS__;                                         \
        report(__FILE__, __LINE__, "allowed: " #__VA_ARGS__); \
    } catch (const metart::Error& error) {                   \
        expect(__FILE__, __LINE__, error, kind, text);       \
    }

inline std::string text(const metart::Handle& value) { return value.as<std::string>(); }
inline int number(const metart::Handle& value) { return value.as<int>(); }
inline bool has(const std::string& whole, const char* part) { return whole.find(part) != std::string::npos; }
