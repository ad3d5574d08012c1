// The C++ API on the zoo. The parts share one translation unit, so the headers are compiled once.
#include "testing.h"
#include "zoo.h"

#include <cstdio>

using namespace metart;

#include "calls.inc"
#include "containers.inc"
#include "introspection.inc"
#include "objects.inc"

int main(int argc, char** argv) {
    const int status = doctest::Context(argc, argv).run();
    if (zoo::alive != 0) std::printf("%d objects were never destroyed\n", zoo::alive);
    return status != 0 || zoo::alive != 0;
}
