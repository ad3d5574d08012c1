#include "documents.h"

#include <json/json.h>

#include <cmath>
#include <sstream>

#include "carried.h"

TEST_CASE("GMP's numbers") {
    for (int size : sizes) {
        Numbers it;
        for (int i = 0; i < size; ++i) it.integer = it.integer * 1000003 - 7;
        it.ratio = mpq_class(it.integer * 4, 6);
        it.real = it.integer, it.real /= 3;
        const auto copy = carried(it);
        CHECK(copy->integer == it.integer && copy->ratio.get_num() == it.integer * 4 && copy->ratio.get_den() == 6);
        CHECK(copy->real == it.real && copy->real.get_prec() == it.real.get_prec());
    }
}

TEST_CASE("a Json::Value keeps types, bits, comments, gaps and offsets") {
    Settings it;
    CHECK(carried(it)->value.isNull());
    std::istringstream("// first\n{\"list\": [1, 1.0, {}, [], null, true], // beside\n \"text\": \"\"}") >> it.value;
    it.value["unsigned"] = 1u, it.value["least"] = Json::Value::minInt64, it.value["zero"] = -0.0, it.value["tenth"] = 0.1;
    it.value[std::string("a\0b", 3)] = std::string("\xff\0", 2);
    it.value["gaps"][5] = Json::StaticString("static");
    it.value["gaps"].setComment(std::string("/* blank line */\n\n"), Json::commentAfter);
    const auto copy = carried(it);
    const Json::Value& value = copy->value;
    CHECK(value == it.value && value.toStyledString() == it.value.toStyledString());
    CHECK(value["unsigned"].type() == Json::uintValue && value["list"][1].type() == Json::realValue);
    CHECK(std::signbit(value["zero"].asDouble()) && value["gaps"].begin().index() == 5);
    CHECK(value["gaps"].getComment(Json::commentAfter) == "/* blank line */\n" && value.hasComment(Json::commentBefore));
    CHECK(value["list"].getOffsetStart() == 18 && value["list"].getOffsetLimit() == it.value["list"].getOffsetLimit());

    it.value = std::nan("7");
    const double before = it.value.asDouble(), after = carried(it)->value.asDouble();
    CHECK(std::memcmp(&before, &after, sizeof after) == 0);

    Selection selection;
    selection.chosen = &selection.value["member"];
    REFUSED(selection, "chosen");
}

static const char xml[] = "\xef\xbb\xbf<?xml version='1.0'?>\n<!DOCTYPE a>\n<!-- note -->\n"
                          "<a x=' 1 '\n   y='&lt;\t'>  lead <b/>\n <c></c><![CDATA[ <raw> ]]>tail &amp; </a>";

static std::string described(const tinyxml2::XMLNode& parent) {
    std::ostringstream out;
    for (auto* node = parent.FirstChild(); node; node = node->NextSibling()) {
        out << typeid(*node).name() << node->GetLineNum() << '|' << node->Value() << '|' << (node->ToText() && node->ToText()->CData());
        if (auto* element = node->ToElement()) {
            out << element->ClosingType();
            for (auto* it = element->FirstAttribute(); it; it = it->Next()) out << it->Name() << '=' << it->Value() << it->GetLineNum();
        }
        out << '(' << described(*node) << ')';
    }
    return out.str();
}

TEST_CASE("a TinyXML-2 document keeps its white space, its lines, its settings and its error") {
    for (bool hasEntities : {true, false}) {
        Tiny it{std::make_unique<tinyxml2::XMLDocument>(hasEntities, tinyxml2::Whitespace(!hasEntities))};
        auto& document = *it.document;
        CHECK(carried(it)->document->NoChildren());
        REQUIRE(document.Parse(xml) == tinyxml2::XML_SUCCESS);
        for (const char* text : {" ", "", "\r\n"}) document.RootElement()->InsertNewText(text);
        auto copy = std::move(carried(it)->document);
        CHECK(described(*copy) == described(document) && copy->HasBOM() && copy->ProcessEntities() == hasEntities);
        CHECK(copy->WhitespaceMode() == document.WhitespaceMode());
        copy->RootElement()->DeleteChildren();

        it.element = document.RootElement();
        REFUSED(it, "element");
        it.element = nullptr;
        document.RootElement()->SetUserData(&it);
        REFUSED(it, "user data");

        document.Parse("\n<a><b></a>");
        copy = std::move(carried(it)->document);
        CHECK(copy->ErrorID() == document.ErrorID() && copy->ErrorLineNum() == 2 && std::string(copy->ErrorStr()) == document.ErrorStr());
    }
}

TEST_CASE("a class that derives from a TinyXML-2 document is refused") {
    const Tiny it{std::make_unique<Book>()};
    it.document->Parse(xml);
    REFUSED(it, "document");
}

static std::string described(pugi::xml_node node) {
    std::string text = std::to_string(node.type()) + node.name() + '|' + node.value() + '|';
    for (auto it : node.attributes()) text += std::string(it.name()) + '=' + it.value() + ',';
    for (auto it : node.children()) text += '(' + described(it) + ')';
    return text;
}

TEST_CASE("a pugixml document keeps every node") {
    for (unsigned options : {pugi::parse_full | pugi::parse_ws_pcdata, pugi::parse_default | pugi::parse_embed_pcdata}) {
        Pugi it;
        CHECK(!carried(it)->document.first_child());
        REQUIRE(it.document.load_string(xml, options));
        auto root = it.document.document_element();
        root.append_attribute("x") = "twice", root.append_child(pugi::node_element), root.append_child(pugi::node_pi).set_name("run");
        for (const char* text : {" ", "", "\r\n"}) root.append_child(pugi::node_pcdata).set_value(text);
        for (int i = 0; i < 2000; ++i) root.append_child("item").text() = i;
        CHECK(described(carried(it)->document) == described(it.document));
        it.node = root;
        REFUSED(it, "node");
    }
}

TEST_CASE("a deep document needs no deep stack") {
    Pugi it;
    pugi::xml_node node = it.document;
    for (int i = 0; i < 50000; ++i) node = node.append_child("a");
    const auto copy = carried(it);
    int depth = 0;
    for (node = copy->document.first_child(); node; node = node.first_child()) ++depth;
    CHECK(depth == 50000);
}
