// What everyday use of real libraries costs: pugixml and jsoncpp are small, and Bullet is large.
//
//   arg_*      a cached method whose arguments are not yet what its parameters need
//   result_*   a cached method that returns by value
//   field_*, vector_*, print_*, list_*   one use of a field, a container, printing or the meta objects
//   error_*    a refusal, with its message and its suggestion
//
// "metart-c" goes through metart_c.h. RTTR converts no argument, so its caller does.
#include "../calls/harness.h"

#include <btBulletDynamicsCommon.h>
#include <json/json.h>
#include <metart.h>
#include <pugixml.hpp>
#include <rttr/registration>

static pugi::xml_document document;
static pugi::xml_node root = document.append_child("root"), leaf = root.append_child("leaf");
static pugi::xml_attribute attribute = root.append_attribute("width") = 7;
static Json::Value word("hello");
static Json::StreamWriterBuilder builder;
static btSphereShape sphere(1);
static btRigidBody body(1, nullptr, &sphere);
static std::vector<std::string> names(100, "name");

static void addDirect(Harness& h) {
    const char* who = "direct";
    h.add("arg_default", who, 7, [] { return attribute.as_int(); });
    h.add("arg_enum", who, true, [] { return word.isConvertibleTo(Json::stringValue); });
    h.add("arg_int_to_float", who, 2.f, [] { return body.setFriction(2), body.getFriction(); });
    h.add("arg_to_base", who, true, [] { return body.setCollisionShape(&sphere), true; });
    h.add("arg_to_string", who, true, [] { return builder["precision"], true; });
    h.add("result_object", who, true, [] { return !root.first_child().empty(); });
    h.add("result_string", who, std::size_t{5}, [] { return word.asString().size(); });
}

RTTR_REGISTRATION {
    using rttr::registration;
    registration::class_<pugi::xml_attribute>("attribute").method("as_int", &pugi::xml_attribute::as_int)(rttr::default_arguments(0));
    registration::class_<pugi::xml_node>("node").method("first_child", &pugi::xml_node::first_child);
    registration::class_<Json::Value>("value")
        .method("isConvertibleTo", &Json::Value::isConvertibleTo)
        .method("asString", &Json::Value::asString);
    registration::class_<Json::StreamWriterBuilder>("builder").method("operator[]", &Json::StreamWriterBuilder::operator[])(
        rttr::policy::meth::return_ref_as_ptr);
    registration::class_<btCollisionObject>("object")
        .method("setFriction", &btCollisionObject::setFriction)
        .method("setCollisionShape", &btCollisionObject::setCollisionShape);
}

static void addRttr(Harness& h) {
    const char* who = "rttr";
    const auto find = [](const char* type, const char* name) { return rttr::type::get_by_name(type).get_method(name); };
    static const rttr::method asInt = find("attribute", "as_int"), firstChild = find("node", "first_child"),
                              isConvertibleTo = find("value", "isConvertibleTo"), asString = find("value", "asString"),
                              setting = find("builder", "operator[]"), setFriction = find("object", "setFriction"),
                              setShape = find("object", "setCollisionShape");
    static btCollisionObject& base = body;
    static rttr::variant list = std::ref(names);
    static rttr::variant_sequential_view view = list.create_sequential_view();

    h.add("arg_default", who, 7, [] { return asInt.invoke(attribute).get_value<int>(); });
    h.add("arg_enum", who, true, [] { return isConvertibleTo.invoke(word, Json::stringValue).get_value<bool>(); });
    h.add("arg_int_to_float", who, 2.f, [] { return setFriction.invoke(base, 2.f), body.getFriction(); });
    h.add("arg_to_base", who, true, [] { return setShape.invoke(base, static_cast<btCollisionShape*>(&sphere)).is_valid(); });
    h.add("arg_to_string", who, true, [] { return setting.invoke(builder, std::string("precision")).is_valid(); });
    h.add("result_object", who, true, [] { return firstChild.invoke(root).is_valid(); });
    h.add("result_string", who, std::size_t{5}, [] { return std::string(asString.invoke(word).get_value<std::string>()).size(); });
    h.add("vector_index", who, true, [] { return view.get_value(50).is_valid(); });
    h.add("vector_push_pop", who, true, [] { return view.erase(view.insert(view.end(), std::string("name"))), view.get_size() == 100; });
    h.add("vector_walk_100", who, std::size_t{100}, [] {
        std::size_t count = 0;
        for (const rttr::variant& name : view) count += name.is_valid();
        return count;
    });
}

template <class Action>
static bool suggests(Action action) {
    try {
        action();
    } catch (const metart::Error& error) {
        return std::strchr(error.what(), '`');
    }
    return false;
}

static void addMetart(Harness& h) {
    const char* who = "metart";
    using metart::getFunction, metart::ref;
    static const metart::Ref attribute = ref(::attribute), word = ref(::word), body = ref(::body), sphere = ref(::sphere),
                             builder = ref(::builder), root = ref(::root), names = metart::ref(::names);
    static const metart::Method asInt = getFunction("pugi::xml_attribute::as_int"), firstChild = getFunction("pugi::xml_node::first_child"),
                                isConvertibleTo = getFunction("Json::Value::isConvertibleTo"), asString = getFunction("Json::Value::asString"),
                                setting = getFunction("Json::StreamWriterBuilder::operator[]"),
                                setGravity = getFunction("btRigidBody::setGravity"),
                                setFriction = getFunction("btRigidBody::setFriction"), setShape = getFunction("btRigidBody::setCollisionShape");

    h.add("arg_default", who, 7, [] { return asInt.invoke(attribute).as<int>(); });
    h.add("arg_enum", who, true, [] { return isConvertibleTo.invoke(word, Json::stringValue).as<bool>(); });
    h.add("arg_int_to_float", who, 2.f, [] { return setFriction.invoke(body, 2), ::body.getFriction(); });
    h.add("arg_to_base", who, true, [] { return setShape.invoke(body, sphere).isVoid(); });
    h.add("arg_list", who, true, [] { return setGravity.invoke(body, metart::list(0.f, -10.f, 0.f)).isVoid(); });
    h.add("arg_to_string", who, true, [] { return setting.invoke(builder, "precision").address() != nullptr; });
    h.add("result_object", who, true, [] { return firstChild.invoke(root).owns(); });
    h.add("result_string", who, std::size_t{5}, [] { return asString.invoke(word).as<std::string>().size(); });
    h.add("result_chain", who, true, [] { return body.call("getCollisionShape").call("isConvex").as<bool>(); });
    h.add("result_pointer", who, true, [] { return body.call("getCollisionShape").as<btCollisionShape*>() == &::sphere; });
    h.add("field_by_name", who, 1.f, [] { return body.get("m_inverseMass").as<float>(); });
    h.add("vector_index", who, true, [] { return names[50].address() != nullptr; });
    h.add("vector_push_pop", who, true, [] { return names.call("push_back", "name"), names.call("pop_back").isVoid(); });
    h.add("vector_walk_100", who, std::size_t{100}, [] { return names.elements().size(); });
    h.add("print_body", who, true, [] { return body.str().size() > 1000; });
    h.add("print_vector_100", who, true, [] { return names.str().size() > 300; });
    h.add("list_all_methods", who, true, [] {
        std::size_t letters = 0;
        for (metart::Klass klass : metart::classes())
            for (metart::Method one : klass.methods())
                if (one.callable()) letters += one.signature().size();
        return letters > 100000;
    });
    h.add("error_argument", who, true, [] { return suggests([] { body.call("setFriction", "rough"); }); });
    h.add("error_method", who, true, [] { return suggests([] { body.call("setFrction", 2); }); });
    h.add("error_class", who, true, [] { return suggests([] { metart::getClass("btRigidBdy"); }); });

    // The call, and the end of its result.
    static const auto call = [](metart::Method method, const metart::Ref& self, const metart_arg* arg) {
        metart_value result;
        if (metart_invoke(method.raw(), &self.raw().arg, arg, arg != nullptr, &result, nullptr)) return false;
        return !(result.holding || result.temporaries) || !metart_value_drop(&result);
    };
    static const metart_arg two = metart_integer(2), key = metart_string({"precision", 9}),
                            kind = metart::getEnumerator("Json::stringValue").raw().arg;
    who = "metart-c";
    h.add("arg_default", who, true, [] { return call(asInt, attribute, nullptr); });
    h.add("arg_enum", who, true, [] { return call(isConvertibleTo, word, &kind); });
    h.add("arg_int_to_float", who, true, [] { return call(setFriction, body, &two); });
    h.add("arg_to_base", who, true, [] { return call(setShape, body, &sphere.raw().arg); });
    h.add("arg_to_string", who, true, [] { return call(setting, builder, &key); });
    h.add("result_object", who, true, [] { return call(firstChild, root, nullptr); });
    h.add("result_string", who, true, [] { return call(asString, word, nullptr); });
}

int main(int argc, char** argv) {
    for (int at = 1; at < argc; ++at) metart::load(argv[at]);
    Harness h;
    addDirect(h);
    addRttr(h);
    addMetart(h);
    h.run();
}
