// Creates, calls, saves and loads a BSTree by name. This file does not even include its header.
#include <metart.h>
#include <ustream.h>

#include <iostream>
#include <string>

int main() {
    metart::Klass klass = metart::getClass("BSTree");
    metart::Object tree = klass.create();
    metart::Method insert = klass.method("insert");
    insert.invoke(tree, "Sinica");
    insert.invoke(tree, "Academia");

    std::string bytes = ustream::dump(tree);
    metart::Object copy = ustream::load(bytes);
    std::cout << "The copy holds " << klass.field("count_").get(copy).as<int>()
              << " words: " << copy.call("join").as<std::string>() << '\n';

    try {
        insert.invoke(tree, 42);
    } catch (const metart::Error& error) {
        std::cout << "A wrong argument is refused: " << error.what() << '\n';
    }
}
