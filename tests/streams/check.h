// The little that the C++ stream tests need: named tests, checks, and expected errors.
#pragma once

#include <ustream.h>

#include <cstdio>
#include <cstdlib>

namespace check {

inline std::vector<std::pair<const char*, void (*)()>> tests;
inline std::vector<std::string> arguments;
inline int failures = 0;

inline void fail(const char* file, int line, const std::string& text) {
    std::printf("%s:%d: %s\n", file, line, text.c_str());
    ++failures;
}

// The error that `action` throws, or one of the kind METART_OTHER.
template <class Action>
metart::Error errorOf(Action action) {
    try {
        action();
    } catch (const metart::Error& error) {
        return error;
    }
    return metart::Error(METART_OTHER, "no error");
}

inline void expect(const char* file, int line, const metart::Error& error, metart_error_kind kind,
                   std::initializer_list<const char*> words) {
    bool isRight = error.kind() == kind;
    for (const char* word : words) isRight = isRight && std::strstr(error.what(), word);
    if (!isRight) fail(file, line, "not the expected error: " + std::to_string(error.kind()) + ", " + error.what());
}

// A copy that has been through a stream, and that is equal to the original.
template <class T>
std::unique_ptr<T> copyOf(const T& original) {
    const std::string bytes = ustream::dump(original);
    std::unique_ptr<T> copy(ustream::load<T>(bytes));
    for (const auto& difference : ustream::diff(original, *copy))
        fail("copy", 0, difference.path + ": " + difference.left + " -> " + difference.right);
    if (ustream::dump(original) != bytes) fail("copy", 0, "a second write gave other bytes");
    return copy;
}

inline int run(int argc, char** argv) {
    arguments.assign(argv + 1, argv + argc);
    for (const auto& [name, test] : tests) {
        std::printf("%s\n", name);
        std::fflush(stdout);
        const metart::Error error = errorOf(test);
        if (std::strcmp(error.what(), "no error") != 0) fail(name, 0, error.what());
    }
    std::printf("%zu tests, %d failures\n", tests.size(), failures);
    std::fflush(stdout);
    return failures != 0;
}

}  // namespace check

#define TEST(name)                                                                    \
    static void name();                                                               \
    static const bool name##_is_listed = (check::tests.emplace_back(#name, name), true); \
    static void name()
#define CHECK(...) ((__VA_ARGS__) ? void() : check::fail(__FILE__, __LINE__, #__VA_ARGS__))
#define FAILS(action, kind, ...) check::expect(__FILE__, __LINE__, check::errorOf([&] { action; }), kind, {__VA_ARGS__})
#define REFUSED(root, ...) FAILS(ustream::dump(root), METART_REFUSED, __VA_ARGS__)
