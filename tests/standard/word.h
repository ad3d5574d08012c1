#pragma once

#include <string>

// Short and long strings in turn, all different.
inline std::string word(int number) {
  return std::string(static_cast<std::size_t>(number % 40), 'x') + std::to_string(number);
}
