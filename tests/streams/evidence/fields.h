// What each class of library.h holds, for `copyOf` to compare.
#pragma once

#include "../graph_comparison.h"
#include "library.h"

// The sets are ordered by address, so this describes each vertex by its ring, and sorts the texts.
inline std::string ringsOf(const Network& network) {
    std::multiset<std::string> rings;
    for (const auto& start : network.ordered) {
        std::string ring = network.hashed.count(start) ? "\nhashed" : "\n";
        const Vertex* at = start.get();
        do ring += " " + std::to_string(at->colour);
        while ((at = at->edges.at(0)) != start.get());
        rings.insert(ring);
    }
    std::string all;
    for (const std::string& ring : rings) all += ring;
    return all;
}

FIELDS(Cell, follow(it.next), it.value, it.weight);
FIELDS(Holder, follow(it.cell));
FIELDS(Huge, follow(it.next), std::string(it.text, sizeof it.text));
FIELDS(Aligned, follow(it.next), it.value);
FIELDS(Large, follow(it.huge), follow(it.aligned));
FIELDS(Packed, it.link, it.links);
FIELDS(Inline, it.words);
FIELDS(Index, it.size());
FIELDS(Pool, it.cells);
FIELDS(Prying, it.secret.cell, it.value);
FIELDS(Ruled, follow(it.numbers, it.count), follow(it.others, it.otherCount), follow(it.names, it.nameCount), follow(it.cell));
FIELDS(Counted, it.value);
FIELDS(Counter, it.counted);
FIELDS(Singer, it.watts, it.pitch);
FIELDS(Voice, it.pitch, follow(dynamic_cast<const Singer*>(&it)));
FIELDS(Lit, it.watts);
FIELDS(Spotlight, it.voice, it.lit, it.pitch);
FIELDS(Stage, it.voices, it.lit, it.spotlight);
FIELDS(Network, ringsOf(it), it.hashed.size());
