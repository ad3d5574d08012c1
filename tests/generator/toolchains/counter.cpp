#include <metart.h>

// This runs before main, and perhaps before the static constructors of the generated file.
const int early = metart::getClass("Counter").create().call("next").as<int>();

int main() { return early != 8; }
