#include <metart.h>

#include <iostream>

int main() {
    std::cout << "read " << metart::getClass("Gauge").create().call("read").as<int>() << '\n';
    std::cout << "turn " << metart::getClass("Dial").create().call("turn").as<int>() << '\n';
    for (metart::Klass klass : metart::classes()) std::cout << "class " << klass.name() << '\n';
}
