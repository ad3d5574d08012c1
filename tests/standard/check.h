#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>

#define CHECK(...) \
  ((__VA_ARGS__) ? void() : (std::fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #__VA_ARGS__), std::abort()))

// Short and long strings in turn, all different.
inline std::string word(int number) {
  return std::string(static_cast<std::size_t>(number % 40), 'x') + std::to_string(number);
}

void check_edits();
