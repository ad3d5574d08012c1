// Run-time reflection for C++ libraries that you cannot edit. C++17. Failures throw metart::Error.
//
// These headers decide nothing: they pass each question to the runtime, and remember its answers.
#pragma once

#include "metart/push_macros.inc"

#include "metart/subclass.h"

// At file scope, keeps the module of this name from being dropped out of a static library.
#define METART_KEEP(module)                 \
    extern "C" void metart_keep_##module(); \
    static const bool metart_kept_##module __attribute__((used)) = (metart_keep_##module(), true)

namespace metart {

// The class with this qualified name or alias. Its module is loaded from METART_PATH if need be.
inline Klass getClass(std::string_view name) { return detail::ask<metart_type>(metart_get_class, detail::text(name)); }

template <class T>
Klass getClass() {
    return detail::getType<T>();
}

// Like getClass, but an unknown name gives a Klass that is false.
inline Klass findClass(std::string_view name) {
    const Type type = detail::ask<metart_type>(metart_find_type, detail::text(name));
    return type && (type.kind() == METART_CLASS_TYPE || type.kind() == METART_STANDARD_TYPE) ? Klass(type) : Klass();
}

// Any type: "b2BodyType", "unsigned", "const char*".
inline Type getType(std::string_view name) { return detail::ask<metart_type>(metart_get_type, detail::text(name)); }

// The free functions of this name, or the methods that "Class::name" names.
inline Method getFunction(std::string_view name) {
    return detail::ask<metart_method>(metart_get_function, detail::text(name));
}

// The global of this name, or the data member that "Class::name" names.
inline Field getVariable(std::string_view name) {
    return detail::ask<metart_field>(metart_get_variable, detail::text(name));
}

// An argument of the enum's own type.
inline Value getEnumerator(std::string_view name) {
    return detail::ask<metart_arg>(metart_get_enumerator, detail::text(name));
}

// What the libraries of all modules declare.
inline std::vector<Klass> classes() { return detail::askList<Klass, metart_type>(metart_classes, nullptr); }
inline std::vector<Type> enums() { return detail::askList<Type, metart_type>(metart_enums); }
inline std::vector<Method> functions() { return detail::askList<Method, metart_method>(metart_functions); }
inline std::vector<Field> variables() { return detail::askList<Field, metart_field>(metart_variables); }

// Loads a module, whose classes join getClass(). One that does not meet the requirement never runs.
inline Module load(const std::string& path, Require requirement = Require()) {
    return detail::ask<metart_module>(metart_load, detail::text(path), requirement.raw());
}

// Every module in the process, linked in or loaded.
inline std::vector<Module> modules() { return detail::askList<Module, metart_module>(metart_modules); }

}  // namespace metart

#include "metart/pop_macros.inc"
