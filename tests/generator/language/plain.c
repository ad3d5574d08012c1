#include "plain.h"

#include <stdlib.h>

int counters_alive;

counter* counter_new(int value) {
    counter* made = calloc(1, sizeof *made);
    made->value = value;
    ++counters_alive;
    return made;
}

int counter_add(counter* restrict to, int more) { return to->value += more; }

void counter_free(counter* done) { free(done); }
