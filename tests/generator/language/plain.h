/* A C header that has never heard of C++. */
#ifndef PLAIN_H
#define PLAIN_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct counter { int value; _Bool is_odd; } counter;

counter* counter_new(int value);
int counter_add(counter* restrict to, int more);
void counter_free(counter*);
extern int counters_alive;

#endif
