// Usage: calls MODULE --test-case=coverage,NAME. Calls a real library through its meta objects alone.
#include "testing.h"

#include <cmath>
#include <optional>

using namespace metart;

static std::optional<Module> library;

static double real(const Handle& value) { return value.as<double>(); }
static bool truth(const Handle& value) { return value.as<bool>(); }

TEST_CASE("box2d") {
    Object world = getClass("b2World").create(getClass("b2Vec2").create(0, -10));
    Object definition = getClass("b2BodyDef").create();
    definition.set("type", getEnumerator("b2_dynamicBody"));
    definition.field("linearVelocity").set("x", 2);
    Value body = world.call("CreateBody", definition);
    world.call("Step", 0.5, 8, 3);
    CHECK(real(body.call("GetPosition").get("x")) == 1 && number(world.call("GetBodyCount")) == 1);
}

TEST_CASE("bullet") {
    Object sphere = getClass("btSphereShape").create(2);
    Object inertia = getClass("btVector3").create(0, 0, 0);
    sphere.call("calculateLocalInertia", 5, inertia);
    CHECK(std::abs(real(inertia.call("x")) - 8) < 1e-4 && text(sphere.call("getName")) == "SPHERE");
    Object array = getClass("btAlignedObjectArray<btVector3>").create();
    array.call("push_back", inertia);
    CHECK(number(array.call("size")) == 1);
}

TEST_CASE("jsoncpp") {
    Object root = getClass("Json::Value").create();
    CHECK(truth(getClass("Json::Reader").create().call("parse", std::string(R"({"a": [1, 2]})"), root)));
    CHECK(number(root.call("operator[]", "a").call("size")) == 2);
}

TEST_CASE("leveldb") {
    Object options = getClass("leveldb::Options").create();
    CHECK(number(options.get("max_open_files")) == 1000);
    CHECK(number(getClass("leveldb::Slice").create("abc").call("compare", "abd")) < 0);
    CHECK(text(getClass("leveldb::Status").method("NotFound")("key").call("ToString")) == "NotFound: key");
}

TEST_CASE("muparser") {
    Object parser = getClass("mu::Parser").create();
    parser.call("SetExpr", "2 * (3 + 4)");
    CHECK(real(parser.call("Eval")) == 14);
}

TEST_CASE("pugixml") {
    Object document = getClass("pugi::xml_document").create();
    CHECK(truth(document.call("load_string", "<a n='7'/>").call("operator bool")));
    CHECK(number(document.call("child", "a").call("attribute", "n").call("as_int")) == 7);
}

TEST_CASE("re2") {
    Object pattern = getClass("re2::RE2").create("(a+)(b)");
    CHECK(truth(pattern.call("ok")) && number(pattern.call("NumberOfCapturingGroups")) == 2);
    std::string subject = "caab";
    CHECK(truth(getClass("re2::RE2").method("Replace")(&subject, pattern, "\\2")) && subject == "cb");
}

TEST_CASE("tinyobjloader") {
    Object reader = getClass("tinyobj::ObjReader").create();
    CHECK(truth(reader.call("ParseFromString", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", "")));
    CHECK(reader.call("GetAttrib").field("vertices").size() == 9);
}

TEST_CASE("tinyxml") {
    Object document = getClass("TiXmlDocument").create();
    document.call("Parse", "<a n='7'/>");
    CHECK(text(document.call("RootElement").call("Attribute", "n")) == "7");
}

TEST_CASE("tinyxml2") {
    Object document = getClass("tinyxml2::XMLDocument").create();
    document.call("Parse", "<a n='7'/>");
    CHECK(number(document.call("RootElement").call("IntAttribute", "n")) == 7);
}

TEST_CASE("yaml-cpp") {
    Value node = getFunction("YAML::Load")("[1, 2, 3]");
    CHECK(number(node.call("size")) == 3 && text(getFunction("YAML::Dump")(node)) == "[1, 2, 3]");
}

TEST_CASE("zlib") { CHECK(number(getFunction("adler32")(1, list(1, 2), 2)) == 0x60004); }

TEST_CASE("clipper") {
    const auto point = [](int x, int y) { return getClass("ClipperLib::IntPoint").create(x, y); };
    Object path = getClass("ClipperLib::Path").create();
    for (auto [x, y] : {std::pair(0, 0), {4, 0}, {0, 3}}) path.call("push_back", point(x, y));
    CHECK(real(getFunction("ClipperLib::Area")(path)) == 6);
}

TEST_CASE("libconfig") {
    Object config = getClass("libconfig::Config").create();
    config.call("readString", "size = 7;");
    CHECK(number(config.call("lookup", "size").call("operator int")) == 7);
}

TEST_CASE("gmp") {
    Object large = getClass("mpz_class").create("255");
    CHECK(text(large.call("get_str", 16)) == "ff");
}

TEST_CASE("imath") { CHECK(real(getClass("Imath_3_1::V2f").create(3, 4).call("length")) == 5); }

/// At least 98% of the public methods that the library defines, not counting templates, are callable.
TEST_CASE("coverage") {
    int declared = 0, callable = 0;
    for (Klass klass : library->classes()) {
        for (Method method : klass.methods()) {
            const std::string reason = method.reason();
            const bool is_defined = !has(reason, "it is deleted") && !has(reason, ("::" + method.name() + "`").c_str());
            if (method.access() != METART_PUBLIC || has(klass.name(), "<") || has(reason, "template") || !is_defined) continue;
            ++declared;
            callable += method.callable();
        }
    }
    INFO(callable, " of ", declared, " methods are callable");
    CHECK(callable * 100 >= declared * 98);
}

int main(int argc, char** argv) {
    library = load(argv[1]);
    return doctest::Context(argc, argv).run();
}
