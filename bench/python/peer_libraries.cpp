// The bindings that a nanobind user would write for the statements of libraries.py.
#include <btBulletDynamicsCommon.h>
#include <json/json.h>
#include <nanobind/make_iterator.h>
#include <nanobind/nanobind.h>
#include <nanobind/operators.h>
#include <nanobind/stl/bind_map.h>
#include <nanobind/stl/bind_vector.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <pugixml.hpp>
#include <tiny_obj_loader.h>

namespace nb = nanobind;
using namespace nb::literals;
using Points = btAlignedObjectArray<btVector3>;
constexpr auto internal = nb::rv_policy::reference_internal;

static void bullet(nb::module_& module) {
    nb::class_<btVector3>(module, "btVector3")
        .def(nb::init<float, float, float>())
        .def("x", &btVector3::x)
        .def(nb::self + nb::self);
    nb::class_<btCollisionShape>(module, "btCollisionShape");
    nb::class_<btSphereShape, btCollisionShape>(module, "btSphereShape").def(nb::init<float>());
    nb::class_<btMotionState>(module, "btMotionState");
    nb::class_<btRigidBody>(module, "btRigidBody")
        .def(nb::init<float, btMotionState*, btCollisionShape*, const btVector3&>(), "mass"_a,
             "state"_a.none(), "shape"_a, "inertia"_a, nb::keep_alive<1, 3>(), nb::keep_alive<1, 4>())
        .def("getLinearVelocity", &btRigidBody::getLinearVelocity)
        .def("getCollisionShape", nb::overload_cast<>(&btRigidBody::getCollisionShape), internal)
        .def("setCollisionShape", &btRigidBody::setCollisionShape, nb::keep_alive<1, 2>())
        .def("setDamping", &btRigidBody::setDamping, "lin_damping"_a, "ang_damping"_a);
    auto at = [](Points& points, int index) -> btVector3& {
        index += index < 0 ? points.size() : 0;
        if (index < 0 || index >= points.size()) throw nb::index_error();
        return points[index];
    };
    auto iterate = [](Points& points) {
        return nb::make_iterator<internal>(nb::type<Points>(), "Iterator", &points[0], &points[0] + points.size());
    };
    nb::class_<Points>(module, "Points")
        .def(nb::init<>())
        .def("resize", &Points::resize)
        .def("__getitem__", at, internal)
        .def("__iter__", iterate, nb::keep_alive<0, 1>());
}

static void xml(nb::module_& module) {
    using pugi::xml_node;
    constexpr nb::keep_alive<0, 1> keeps_receiver;
    auto iterate = [](xml_node& node) {
        return nb::make_iterator<nb::rv_policy::copy>(nb::type<xml_node>(), "Iterator", node.begin(), node.end(),
                                                      nb::keep_alive<0, 1>());
    };
    nb::class_<pugi::xml_attribute>(module, "xml_attribute");
    nb::class_<xml_node>(module, "xml_node")
        .def("child", nb::overload_cast<const char*>(&xml_node::child, nb::const_), keeps_receiver)
        .def("attribute", nb::overload_cast<const char*>(&xml_node::attribute, nb::const_), keeps_receiver)
        .def("first_child", &xml_node::first_child, keeps_receiver)
        .def("next_sibling", nb::overload_cast<>(&xml_node::next_sibling, nb::const_), keeps_receiver)
        .def("__bool__", [](const xml_node& node) { return bool(node); })
        .def("__iter__", iterate, keeps_receiver);
    nb::class_<pugi::xml_document, xml_node>(module, "xml_document")
        .def(nb::init<>())
        .def("load_string", [](pugi::xml_document& it, const char* text) { return bool(it.load_string(text)); });
}

static void containers(nb::module_& module) {
    using namespace tinyobj;
    nb::class_<Json::Value>(module, "Value")
        .def(nb::init<>())
        .def("__getitem__", [](Json::Value& it, const char* key) -> Json::Value& { return it[key]; }, internal)
        .def("__setitem__", [](Json::Value& it, const char* key, int value) { it[key] = value; });
    nb::class_<index_t>(module, "index_t").def(nb::init<>());
    nb::bind_vector<std::vector<real_t>>(module, "Reals");
    nb::bind_vector<std::vector<index_t>, internal>(module, "Indices");
    nb::bind_map<std::map<std::string, std::string>>(module, "Names");
    nb::class_<attrib_t>(module, "attrib_t").def(nb::init<>()).def_rw("vertices", &attrib_t::vertices);
    nb::class_<mesh_t>(module, "mesh_t").def(nb::init<>()).def_rw("indices", &mesh_t::indices);
    nb::class_<material_t>(module, "material_t")
        .def(nb::init<>())
        .def_rw("unknown_parameter", &material_t::unknown_parameter);
}

NB_MODULE(peer_libraries, module) {
    bullet(module);
    xml(module);
    containers(module);
}
