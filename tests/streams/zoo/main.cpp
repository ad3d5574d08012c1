// One program, so that the headers are compiled once.
#include "../copy_of.h"
#include "build.cpp"
#include "fields.h"

#include "comparison.inc"
#include "graphs.inc"
#include "refusals.inc"
#include "rules.inc"
#include "streams.inc"
#include "damage.inc"

int main(int argc, char** argv) {
    ustream::codec<Secret>(
        [](const Secret& secret) { return secret.text() == "unsaveable" ? throw std::runtime_error("not this one") : secret.text(); },
        [](const std::string& text) { return text == "unloadable" ? throw std::runtime_error("nor this one") : Secret(text); });
    return doctest::Context(argc, argv).run();
}
