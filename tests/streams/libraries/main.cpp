// Real libraries' objects. The arguments are modules to load.
#include "../check.h"
#include "held.h"

#include <json/json.h>
#include <pugixml.hpp>
#include <tiny_obj_loader.h>
#include <tinyxml.h>
#include <tinyxml2.h>
#include <yaml-cpp/yaml.h>

#include <set>
#include <sstream>

static std::string printed(const TiXmlDocument& document) {
    TiXmlPrinter printer;
    document.Accept(&printer);
    return printer.Str();
}

TEST(a_tinyxml_document_can_be_edited_printed_and_deleted) {
    TiXmlDocument document;
    document.Parse("<?xml version='1.0'?><!-- note --><shelf a='1' b='2'><book id='7'>Text &amp; more</book><![CDATA[raw]]><empty/></shelf>");
    const auto copy = check::copyOf(document);
    CHECK(printed(*copy) == printed(document));
    for (TiXmlDocument* it : {&document, copy.get()}) {
        TiXmlElement* shelf = it->RootElement();
        shelf->RemoveAttribute("a");
        shelf->FirstChildElement("empty")->SetAttribute("full", "no");
        shelf->RemoveChild(shelf->FirstChild());
        shelf->LinkEndChild(new TiXmlElement("added"));
    }
    CHECK(printed(*copy) == printed(document) && printed(document).find("full=\"no\"") != std::string::npos);
}

TEST(a_tinyobjloader_model_needs_no_configuration) {
    tinyobj::ObjReader reader;
    reader.ParseFromString("mtllib m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvn 0 0 1\no one\nusemtl red\nf 1//1 2//1 3//1\n",
                           "newmtl red\nKd 1 0 0\nmap_Kd -clamp on red.png\ncustom value\n");
    CHECK(check::copyOf(reader.GetAttrib())->vertices == reader.GetAttrib().vertices);
    CHECK(check::copyOf(reader.GetShapes().at(0))->mesh.indices.at(2).vertex_index == 2);
    const auto material = check::copyOf(reader.GetMaterials().at(0));
    CHECK(material->diffuse_texname == "red.png" && material->diffuse_texopt.clamp && material->unknown_parameter.at("custom") == "value");
}

TEST(a_pugixml_document_is_refused) {
    pugi::xml_document document;
    document.load_string("<a/>");
    REFUSED(document, "pugi::xml_", "class.cfg");
}

TEST(so_is_a_tinyxml2_document_whose_nodes_lie_in_pools) {
    tinyxml2::XMLDocument document;
    document.Parse("<a b='c'><d/>text</a>");
    REFUSED(document, "tinyxml2::", "codec");
}

TEST(a_yaml_node_can_be_edited_and_printed) {
    YAML::Node node = YAML::Load("{list: &shared [1, 2, {deep: true}], again: *shared, name: text}");
    const auto copy = check::copyOf(node);
    for (YAML::Node* it : {&node, copy.get()}) (*it)["list"].push_back("added"), it->remove("name");
    CHECK(YAML::Dump(*copy) == YAML::Dump(node) && (*copy)["again"].size() == 4);
}

static std::set<int> query(const b2DynamicTree& tree, float from) {
    struct {
        std::set<int> found;
        bool QueryCallback(int proxy) { return found.insert(proxy).second; }
    } callback;
    tree.Query(&callback, {{from, 0}, {from + 5, 1}});
    return callback.found;
}

TEST(rules_and_a_codec_settle_the_rest) {
    ustream::codec<Json::Value>([](const Json::Value& value) { return value.toStyledString(); },
                                [](const std::string& text) {
                                    Json::Value value;
                                    std::istringstream(text) >> value;
                                    return value;
                                });
    Held held;
    for (int at = 0; at < 40; ++at) {
        const float x = static_cast<float>(at);
        held.tree.CreateProxy({{x, 0}, {x + 0.5f, 1}}, &held);
        held.points.push_back({x, 2, 3});
        held.faces.expand().push_back(at);
    }
    held.settings["list"].append(1.5);
    held.settings["name"] = "held";
    const auto copy = check::copyOf(held);
    CHECK(query(copy->tree, 10) == query(held.tree, 10) && query(held.tree, 10).size() > 4);
    CHECK(copy->points[39] == held.points[39] && copy->faces[39][0] == 39 && copy->settings == held.settings);
    for (int at = 0; at < 100; ++at) {
        copy->tree.CreateProxy({{100, 0}, {101, 1}}, nullptr);
        copy->points.push_back({0, 0, 0});
        copy->faces[0].push_back(at);
    }
    CHECK(query(copy->tree, 99).size() == 100 && copy->faces[0].size() == 101);
}

int main(int argc, char** argv) {
    for (int at = 1; at < argc; ++at) metart::load(argv[at]);
    return check::run(argc, argv);
}
