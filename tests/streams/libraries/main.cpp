// Real libraries' objects. The arguments are modules to load.
#include "../copy_of.h"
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

static std::set<int> query(const b2DynamicTree& tree, float from) {
    struct {
        std::set<int> found;
        bool QueryCallback(int proxy) { return found.insert(proxy).second; }
    } callback;
    tree.Query(&callback, {{from, 0}, {from + 5, 1}});
    return callback.found;
}

// These libraries' objects are compared through their own public interfaces.
FIELDS(TiXmlDocument, printed(it));
FIELDS(pugi::xml_document, std::string(it.document_element().name()));
FIELDS(tinyxml2::XMLDocument, std::string(it.RootElement()->Name()));
FIELDS(YAML::Node, YAML::Dump(it));
FIELDS(tinyobj::attrib_t, it.vertices, it.vertex_weights, it.normals, it.texcoords, it.texcoord_ws, it.colors);
FIELDS(tinyobj::index_t, it.vertex_index, it.normal_index, it.texcoord_index);
FIELDS(tinyobj::shape_t, it.name, it.mesh.indices, it.mesh.num_face_vertices, it.mesh.material_ids, it.mesh.smoothing_group_ids);
FIELDS(tinyobj::material_t, it.name, it.ambient, it.diffuse, it.specular, it.shininess, it.dissolve, it.diffuse_texname,
       it.diffuse_texopt.clamp, it.diffuse_texopt.scale, it.unknown_parameter);
FIELDS(btVector3, it.m_floats);
FIELDS(btAlignedObjectArray<int>, follow(&it[0], it.size()));
FIELDS(Held, it.tree.GetHeight(), it.tree.GetAreaRatio(), follow(&it.points[0], it.points.size()), follow(&it.faces[0], it.faces.size()),
       it.settings.toStyledString(), it.name);

TEST_CASE("a tinyxml document can be edited printed and deleted") {
    TiXmlDocument document;
    document.Parse("<?xml version='1.0'?><!-- note --><shelf a='1' b='2'><book id='7'>Text &amp; more</book><![CDATA[raw]]><empty/></shelf>");
    const auto copy = copyOf(document);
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

TEST_CASE("a tinyobjloader model needs no configuration") {
    tinyobj::ObjReader reader;
    reader.ParseFromString("mtllib m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvn 0 0 1\no one\nusemtl red\nf 1//1 2//1 3//1\n",
                           "newmtl red\nKd 1 0 0\nmap_Kd -clamp on red.png\ncustom value\n");
    CHECK(copyOf(reader.GetAttrib())->vertices == reader.GetAttrib().vertices);
    CHECK(copyOf(reader.GetShapes().at(0))->mesh.indices.at(2).vertex_index == 2);
    const auto material = copyOf(reader.GetMaterials().at(0));
    CHECK(material->diffuse_texname == "red.png" && material->diffuse_texopt.clamp && material->unknown_parameter.at("custom") == "value");
}

TEST_CASE("XML documents need no configuration in their libraries' own modules") {
    pugi::xml_document pugi;
    pugi.load_string("<a b='c'/>");
    CHECK(copyOf(pugi)->child("a").attribute("b").value() == std::string("c"));
    tinyxml2::XMLDocument tiny;
    tiny.Parse("<a b='c'><d/>text</a>");
    CHECK(copyOf(tiny)->RootElement()->LastChild()->Value() == std::string("text"));
}

TEST_CASE("a yaml node can be edited and printed") {
    YAML::Node node = YAML::Load("{list: &shared [1, 2, {deep: true}], again: *shared, name: text}");
    const auto copy = copyOf(node);
    for (YAML::Node* it : {&node, copy.get()}) (*it)["list"].push_back("added"), it->remove("name");
    CHECK(YAML::Dump(*copy) == YAML::Dump(node) && (*copy)["again"].size() == 4);
}

TEST_CASE("the rest can be saved with rules and a codec") {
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
    const auto copy = copyOf(held);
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
    return doctest::Context().run();
}
