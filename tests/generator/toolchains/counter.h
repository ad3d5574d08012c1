#pragma once

struct Counter {
    int count = 7;
    int next() { return ++count; }
};
