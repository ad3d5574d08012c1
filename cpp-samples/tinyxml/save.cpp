// Parses an XML file with TinyXML, and saves the live document: every node, pointer and string.
#include <tinyxml.h>
#include <ustream.h>

#include <filesystem>
#include <iostream>

int main(int argc, char** argv) try {
    if (argc != 3) {
        std::cerr << "usage: save INPUT.xml OUTPUT.ust\n";
        return 2;
    }

    TiXmlDocument document;
    if (!document.LoadFile(argv[1])) {
        std::cerr << "error: " << argv[1] << ": " << document.ErrorDesc() << '\n';
        return 1;
    }

    ustream::Uostream out{std::filesystem::path(argv[2])};
    out << document;
    out.close();
    std::cout << "Saved a TiXmlDocument in " << argv[2] << '\n';
} catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
}
