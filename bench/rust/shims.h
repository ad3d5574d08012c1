// What cxx cannot call as it stands, each in the quickest form that gives Rust's own types.
#pragma once

#include <memory>

#include "rust/cxx.h"
#include "subject.h"

inline std::unique_ptr<Subject> create(int count) { return std::make_unique<Subject>(count); }

inline std::size_t length(const Subject& subject, rust::Str text) {
    return subject.length(std::string(text.data(), text.size()));
}

inline std::size_t measure(const Subject& subject, rust::Str text) {
    return subject.measure(std::string(text.data(), text.size()).c_str());
}

inline std::size_t width(const Subject& subject, rust::Str text) { return subject.width({text.data(), text.size()}); }

inline rust::String name(const Subject& subject) { return subject.name(); }

inline int sum(const Subject& subject, rust::Slice<const int> numbers) {
    return subject.sum({numbers.data(), numbers.data() + numbers.size()});
}

inline std::unique_ptr<std::vector<int>> range(const Subject& subject, int end) {
    return std::make_unique<std::vector<int>>(subject.range(end));
}
