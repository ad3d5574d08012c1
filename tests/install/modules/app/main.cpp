#include <metart.h>

int main() { return metart::getClass("Square").create().call("area").as<int>() == 9 ? 0 : 1; }
