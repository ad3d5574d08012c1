#pragma once

#include <cxxabi.h>
#include <exception>
#include <new>

struct Gauge {
    virtual ~Gauge();
    virtual int level() { return 2; }
    int least() const { return 1; }
    int spare = 0;
};
inline Gauge::~Gauge() = default;

#define least(a, b) ((a) < (b) ? (a) : (b))
#define slots
#define spare other.spare
#define what 1
#define memory 2
#define word 3
#define report(...)
#define Tag 4
#define new new (__FILE__)
