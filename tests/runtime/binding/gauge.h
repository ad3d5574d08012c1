#pragma once

struct Gauge {
    virtual ~Gauge() = default;
    virtual int read(int offset) const { return level + offset; }
#ifdef WIDER
    long extra = 0;
#endif
    int level = 40;
};
