#pragma once

#include <gmpxx.h>
#include <json/value.h>
#include <tinyxml2.h>

#include <memory>
#include <pugixml.hpp>

struct Numbers {
    mpz_class integer;
    mpq_class ratio;
    mpf_class real{0, 300};
};

struct Settings {
    Json::Value value;
};
struct Selection {
    Json::Value value, *chosen = nullptr;
};

struct Book : tinyxml2::XMLDocument {
    int pages = 0;
};
struct Tiny {
    std::unique_ptr<tinyxml2::XMLDocument> document;
    tinyxml2::XMLElement* element = nullptr;
};

struct Pugi {
    pugi::xml_document document;
    pugi::xml_node node;
};
