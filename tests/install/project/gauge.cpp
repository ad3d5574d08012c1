#include "gauge.h"

int Gauge::read(int factor) const { return 7 * factor; }
