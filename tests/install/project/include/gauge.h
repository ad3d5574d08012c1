#pragma once

#include "scale.h"

struct Secret {};

struct Gauge {
    enum Mode { off, on } mode = on;
    char8_t label[sizeof LABEL] = {};
    char cells[WIDTH][DEPTH] = {};
#ifndef NDEBUG
    long checks = 0;
#endif
    int read(int factor = Scale::factor) const;
    void never_defined();
};
