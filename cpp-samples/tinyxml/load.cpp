// Loads the document that save.cpp wrote. Nothing is parsed, and TinyXML cannot tell the
// difference: it edits, prints and frees the objects as its own.
#include <tinyxml.h>
#include <ustream.h>

#include <filesystem>
#include <iostream>

int main(int argc, char** argv) try {
    if (argc != 2) {
        std::cerr << "usage: load INPUT.ust\n";
        return 2;
    }

    ustream::Uistream in{std::filesystem::path(argv[1])};
    TiXmlDocument* document = nullptr;
    in >> document;

    TiXmlElement* catalog = document->RootElement();
    catalog->SetAttribute("city", "Hsinchu");
    for (auto* book = catalog->FirstChildElement(); book; book = book->NextSiblingElement()) {
        book->RemoveAttribute("lent");
    }
    auto* added = new TiXmlElement("book");
    added->SetAttribute("id", 3);
    catalog->LinkEndChild(added);

    document->Print();
    delete document;
} catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
}
