#pragma once

struct Dial {
    int turn();
    void never_defined();
};
