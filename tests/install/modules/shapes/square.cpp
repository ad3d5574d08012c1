#include "square.h"

int Square::side = 3;
int Square::area() const { return side * side; }
