// Fills the graphs that more than one test uses.
#pragma once

#include "unsettled.h"

#include <cstdint>

void fill(shapes::Scalars& scalars);
void fill(shapes::Session& session);
void fill(shapes::Cache& cache);
void fill(shapes::Door& door);
void fill(shapes::Club& club);
void fill(shapes::Nest& nest, int depth);
void fill(unsettled::Statics& statics);
void fill(unsettled::Settled& settled);
void fill(unsettled::Vault& vault);
void fill(unsettled::Everything& everything);

// Grows a random graph, whose pointers lead anywhere in it.
void fill(shapes::Knot& root, std::uint64_t seed, int knots);

// Every knot that a root holds, in an order that depends on no address.
std::vector<shapes::Knot*> knotsOf(shapes::Knot& root);

// SplitMix64, which every standard library agrees on.
struct Random {
    std::uint64_t state;
    std::size_t below(std::size_t limit) {
        std::uint64_t bits = state += 0x9e3779b97f4a7c15;
        bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
        bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
        return (bits ^ bits >> 31) % limit;
    }
};
