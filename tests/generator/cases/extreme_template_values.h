// Template arguments that no plain decimal literal can spell.
// expect-class: Limits
#pragma once

template <unsigned long> struct Most { int at = 0; };
template <long> struct Least { int at = 0; };

struct Limits {
    Most<~0ul> most;
    Least<-0x7fffffffffffffff - 1> least;
};
