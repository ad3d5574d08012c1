#include "dial.h"

int Dial::turn() { return 90; }
