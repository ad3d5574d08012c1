// For a suite that is run twice: first to save each object, and then, with LOADS set, to load it.
#pragma once

#include <ustream.h>

#include <cstdlib>
#include <fstream>
#include <iterator>
#include <memory>

#include "testing.h"

// `check` sees the original after its save, or else the copy that this run has loaded.
template <class T, class Fill, class Check>
void acrossRuns(const std::string& name, Fill fill, Check check) {
    std::unique_ptr<T> object(new T());
    fill(*object);
    if (std::getenv("LOADS")) {
        std::ifstream file(name + ".stream", std::ios::binary);
        std::unique_ptr<T> copy(ustream::load<T>(std::string(std::istreambuf_iterator<char>(file), {})));
        CHECK(ustream::equal(*object, *copy));
        object = std::move(copy);
    } else {
        std::ofstream(name + ".stream", std::ios::binary) << ustream::dump(*object);
    }
    check(*object);
}
