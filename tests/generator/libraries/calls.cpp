// Usage: calls NAME MODULE. Calls a real library through its meta objects alone.
#include "check.h"

#include <cmath>
#include <map>

using namespace metart;

static double real(const Handle& value) { return value.as<double>(); }
static bool truth(const Handle& value) { return value.as<bool>(); }

static void box2d() {
    Object world = getClass("b2World").create(getClass("b2Vec2").create(0, -10));
    Object definition = getClass("b2BodyDef").create();
    definition.set("type", getEnumerator("b2_dynamicBody"));
    definition.field("linearVelocity").set("x", 2);
    Value body = world.call("CreateBody", definition);
    world.call("Step", 0.5, 8, 3);
    CHECK(real(body.call("GetPosition").get("x")) == 1 && number(world.call("GetBodyCount")) == 1);
}

static void bullet() {
    Object sphere = getClass("btSphereShape").create(2);
    Object inertia = getClass("btVector3").create(0, 0, 0);
    sphere.call("calculateLocalInertia", 5, inertia);
    CHECK(std::abs(real(inertia.call("x")) - 8) < 1e-4 && text(sphere.call("getName")) == "SPHERE");
    Object array = getClass("btAlignedObjectArray<btVector3>").create();
    array.call("push_back", inertia);
    CHECK(number(array.call("size")) == 1);
}

static void jsoncpp() {
    Object root = getClass("Json::Value").create();
    CHECK(truth(getClass("Json::Reader").create().call("parse", std::string(R"({"a": [1, 2]})"), root)));
    CHECK(number(root.call("operator[]", "a").call("size")) == 2);
}

static void leveldb() {
    Object options = getClass("leveldb::Options").create();
    CHECK(number(options.get("max_open_files")) == 1000);
    CHECK(number(getClass("leveldb::Slice").create("abc").call("compare", "abd")) < 0);
    CHECK(text(getClass("leveldb::Status").method("NotFound")("key").call("ToString")) == "NotFound: key");
}

static void muparser() {
    Object parser = getClass("mu::Parser").create();
    parser.call("SetExpr", "2 * (3 + 4)");
    CHECK(real(parser.call("Eval")) == 14);
}

static void pugixml() {
    Object document = getClass("pugi::xml_document").create();
    CHECK(truth(document.call("load_string", "<a n='7'/>").call("operator bool")));
    CHECK(number(document.call("child", "a").call("attribute", "n").call("as_int")) == 7);
}

static void re2() {
    Object pattern = getClass("re2::RE2").create("(a+)(b)");
    CHECK(truth(pattern.call("ok")) && number(pattern.call("NumberOfCapturingGroups")) == 2);
    std::string subject = "caab";
    CHECK(truth(getClass("re2::RE2").method("Replace")(&subject, pattern, "\\2")) && subject == "cb");
}

static void tinyobjloader() {
    Object reader = getClass("tinyobj::ObjReader").create();
    CHECK(truth(reader.call("ParseFromString", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", "")));
    CHECK(reader.call("GetAttrib").field("vertices").size() == 9);
}

static void tinyxml() {
    Object document = getClass("TiXmlDocument").create();
    document.call("Parse", "<a n='7'/>");
    CHECK(text(document.call("RootElement").call("Attribute", "n")) == "7");
}

static void tinyxml2() {
    Object document = getClass("tinyxml2::XMLDocument").create();
    document.call("Parse", "<a n='7'/>");
    CHECK(number(document.call("RootElement").call("IntAttribute", "n")) == 7);
}

static void yaml() {
    Value node = getFunction("YAML::Load")("[1, 2, 3]");
    CHECK(number(node.call("size")) == 3 && text(getFunction("YAML::Dump")(node)) == "[1, 2, 3]");
}

static void zlib() { CHECK(number(getFunction("adler32")(1, list(1, 2), 2)) == 0x60004); }

static void clipper() {
    const auto point = [](int x, int y) { return getClass("ClipperLib::IntPoint").create(x, y); };
    Object path = getClass("ClipperLib::Path").create();
    for (auto [x, y] : {std::pair(0, 0), {4, 0}, {0, 3}}) path.call("push_back", point(x, y));
    CHECK(real(getFunction("ClipperLib::Area")(path)) == 6);
}

static void libconfig() {
    Object config = getClass("libconfig::Config").create();
    config.call("readString", "size = 7;");
    CHECK(number(config.call("lookup", "size").call("operator int")) == 7);
}

static void gmp() {
    Object large = getClass("mpz_class").create("255");
    CHECK(text(large.call("get_str", 16)) == "ff");
}

static void imath() { CHECK(real(getClass("Imath_3_1::V2f").create(3, 4).call("length")) == 5); }

/// At least 98% of the public methods that the library defines, less those of templates.
static void coverage(Module module) {
    int offered = 0, callable = 0;
    for (Klass klass : module.classes()) {
        for (Method method : klass.methods()) {
            const std::string reason = method.reason();
            const bool is_defined = !has(reason, "it is deleted") && !has(reason, ("::" + method.name() + "`").c_str());
            if (method.access() != METART_PUBLIC || has(klass.name(), "<") || has(reason, "template") || !is_defined) continue;
            ++offered;
            callable += method.callable();
        }
    }
    CHECK(callable * 100 >= offered * 98);
    std::printf("checked: %d of %d methods are callable\n", callable, offered);
}

int main(int, char** argv) {
    const std::map<std::string, void (*)()> libraries = {
        {"box2d", box2d},       {"bullet", bullet},     {"jsoncpp", jsoncpp}, {"leveldb", leveldb},
        {"muparser", muparser}, {"pugixml", pugixml},   {"re2", re2},         {"tinyobjloader", tinyobjloader},
        {"tinyxml", tinyxml},   {"tinyxml2", tinyxml2}, {"yaml-cpp", yaml},   {"zlib", zlib},
        {"clipper", clipper},   {"libconfig", libconfig}, {"gmp", gmp},       {"imath", imath},
    };
    coverage(load(argv[2]));
    libraries.at(argv[1])();
    return failures != 0;
}
