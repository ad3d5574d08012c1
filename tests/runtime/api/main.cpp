// The C++ API on the zoo. The parts share one translation unit, so the headers are compiled once.
#include "check.h"
#include "zoo.h"

using namespace metart;

#include "calls.inc"
#include "containers.inc"
#include "introspection.inc"
#include "objects.inc"

int main() {
    for (auto part : {overloads, conversions, repeatedConversions, lengths, references, dispatch, exceptions, uncheckedCalls, lifetimes, ownership,
                      casts, fields, containers, descriptions, printing})
        check(__FILE__, __LINE__, "", [&] { return part(), true; });
    CHECK(zoo::alive == 0);
    return failures != 0;
}
