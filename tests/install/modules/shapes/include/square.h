#pragma once

struct Square {
    static int side;
    char8_t mark = 0;
    int area() const;
    void never_defined();
};
