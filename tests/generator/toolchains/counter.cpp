#include <metart.h>

// Before main, and perhaps before the constructors of the module's own file.
const int early = metart::getClass("Counter").create().call("next").as<int>();

int main() { return early != 8; }
