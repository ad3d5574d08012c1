// The meta objects: Type, Klass, Method, Field and Module. Each is cheap to copy, and lasts as long as
// the process. Include <metart.h>.
#pragma once

#include "bound.h"
#include "closure.h"

namespace metart {

class Base;
class Module;

// Where something is declared.
struct Source {
    Source(const metart_source& raw) : file(detail::string(raw.file)), line(raw.line) {}
    std::string file;
    unsigned line;
};

struct Enumerator {
    Enumerator(const metart_enumerator_info& raw)
        : name(detail::string(raw.name)), doc(detail::string(raw.doc)), value(raw.value) {}
    std::string name, doc;
    // An argument of the enum's own type. as<int>() gives its number.
    Ref value;
};

// Any C++ type.
class Type {
public:
    Type(metart_type raw = nullptr) : raw_(raw) {}

    std::string name() const { return detail::string(info().name); }
    metart_type_kind kind() const { return info().kind; }
    std::size_t size() const { return info().size; }
    std::size_t align() const { return info().align; }
    // What a pointer or a reference leads to, an array's element, or an enum's underlying type.
    Type target() const { return info().target; }
    std::vector<Enumerator> enumerators() const {
        return detail::askList<Enumerator, metart_enumerator_info>(metart_type_enumerators, raw_);
    }
    std::string doc() const { return detail::string(info().source.doc); }
    Source source() const { return info().source; }
    Module module() const;

    explicit operator bool() const { return raw_; }
    friend bool operator==(Type a, Type b) { return a.raw_ == b.raw_; }
    friend bool operator!=(Type a, Type b) { return a.raw_ != b.raw_; }
    metart_type raw() const { return raw_; }

protected:
    metart_type_info info() const { return detail::ask<metart_type_info>(metart_type_describe, raw_); }

    metart_type raw_;
};

struct Parameter {
    Parameter(const metart_parameter_info& raw)
        : name(detail::string(raw.name)), defaultValue(detail::string(raw.default_value)), type(raw.type_) {}
    // Each is empty if the header gives none.
    std::string name, defaultValue;
    Type type;
};

// The methods, constructors or free functions of one name. A call picks one by its arguments.
class Method {
public:
    Method(metart_method raw = nullptr) : raw_(raw) {}

    // `self` is a handle, an object or a pointer to one. A static method ignores it.
    //
    // invoke(void* self, void** argv, void* result) is the raw form, with no check, for a set of one
    // overload: argv[i] points to a value of the parameter's type less its reference, and the result
    // is constructed in `result`, where a reference is stored as a pointer.
    template <class Self, class... Args>
    METART_INLINE Value invoke(Self&& self, Args&&... args) const {
        Value result;
        if constexpr (isRaw<std::decay_t<Self>, std::decay_t<Args>...>())
            detail::check(metart_invoke_raw(raw_, self, args...));
        else
            result.callMethod(detail::ByMethod{raw_}, detail::receiver(std::forward<Self>(self)).arg(),
                              detail::pass(std::forward<Args>(args))...);
        return result;
    }

    // Calls a static or free function, or a constructor.
    template <class... Args>
    METART_INLINE Value operator()(Args&&... args) const {
        Value result;
        result.callFunction(detail::ByMethod{raw_}, detail::pass(std::forward<Args>(args))...);
        return result;
    }

    // The overload that has exactly this type, such as int(const std::string&).
    template <class Signature>
    Bound<Signature> bind() const {
        return Bound<Signature>(raw_);
    }

    std::vector<Method> overloads() const { return detail::askList<Method, metart_method>(metart_method_overloads, raw_); }
    std::string name() const { return detail::string(info().name); }
    // One line for each overload.
    std::string signature() const {
        const metart_method_info first = info();
        if (first.overload_count == 1) return detail::string(first.signature);
        std::string lines;
        for (Method one : overloads()) lines += (lines.empty() ? "" : "\n") + detail::string(one.info().signature);
        return lines;
    }
    // Why no overload can be called, or nothing if one can.
    std::string reason() const {
        metart_error* error = metart_method_check_callable(raw_);
        return error ? detail::take(error).what() : "";
    }
    bool callable() const { return raw_ && info().is_callable; }

    // These describe the first overload.
    std::vector<Parameter> parameters() const {
        return detail::askList<Parameter, metart_parameter_info>(metart_method_parameters, raw_);
    }
    Type result() const { return info().result; }
    metart_access access() const { return info().access; }
    bool isConst() const { return info().is_const; }
    bool isStatic() const { return !info().needs_object; }
    bool isVirtual() const { return info().is_virtual; }
    bool isPure() const { return info().is_pure; }
    std::string doc() const { return detail::string(info().source.doc); }
    Source source() const { return info().source; }

    explicit operator bool() const { return raw_; }
    metart_method raw() const { return raw_; }

private:
    template <class Self, class Argv = void, class Result = void, class... More>
    static constexpr bool isRaw() {
        constexpr bool hasArgv = std::is_same_v<Argv, void**> || std::is_same_v<Argv, void* const*>;
        return sizeof...(More) == 0 && std::is_convertible_v<Result, void*> &&
               (hasArgv ? std::is_convertible_v<Self, void*> : std::is_same_v<Self, void*> && std::is_null_pointer_v<Argv>);
    }

    metart_method_info info() const { return detail::ask<metart_method_info>(metart_method_describe, raw_); }

    metart_method raw_;
};

// A field, private or not. A static member or a global is one that needs no object.
class Field {
public:
    Field() = default;
    Field(metart_field raw) : raw_(raw), plain_(info().plain) {}

    // The value of a number, an enum or a pointer. Any other field, in place.
    template <class Self>
    METART_INLINE Value get(Self&& self) const {
        const auto receiver = detail::receiver(std::forward<Self>(self));
        const metart_arg& object = receiver.arg();
        if (!METART_LIKELY(isPlainIn(object) && (plain_.size == 4 || plain_.size == 8))) return Value(read(&object));
        std::uint32_t half;
        std::size_t bits;
        if (plain_.size == 4) bits = (std::memcpy(&half, place(object), 4), half);
        else std::memcpy(&bits, place(object), 8);
        return Value(detail::makeArg(plain_.type_, METART_IMMEDIATE, false, bits));
    }
    Value get() const { return read(nullptr); }

    // Converts the value as a call would.
    template <class Self, class T>
    METART_INLINE void set(Self&& self, T&& value) const {
        const auto receiver = detail::receiver(std::forward<Self>(self));
        const metart_arg& object = receiver.arg();
        using Plain = std::decay_t<T>;
        if constexpr (detail::isNumber<Plain> || std::is_enum_v<Plain>) {
            const bool isCopy = isPlainIn(object) && plain_.type_ == detail::findType<Plain>();
            if (METART_LIKELY(isCopy && !plain_.is_const && !object.shape.is_const)) {
                const Plain copy = value;
                std::memcpy(place(object), &copy, sizeof copy);
                return;
            }
        }
        write(&object, detail::pass(std::forward<T>(value)).arg());
    }
    template <class T>
    void set(T&& value) const {
        write(nullptr, detail::pass(std::forward<T>(value)).arg());
    }

    std::string name() const { return detail::string(info().name); }
    Type type() const { return plain_.type_; }
    metart_access access() const { return info().access; }
    bool isConst() const { return plain_.is_const; }
    bool isStatic() const { return info().is_static; }
    // In a complete object of the class that was asked.
    std::size_t offset() const { return info().offset; }
    // Zero unless it is a bit-field.
    unsigned bits() const { return info().bits; }
    std::string doc() const { return detail::string(info().source.doc); }
    Source source() const { return info().source; }

    explicit operator bool() const { return raw_; }
    metart_field raw() const { return raw_; }

private:
    metart_field_info info() const { return detail::ask<metart_field_info>(metart_field_describe, raw_); }
    METART_INLINE bool isPlainIn(const metart_arg& object) const {
        return object.shape.type_ == plain_.owner && object.shape.form == METART_LVALUE;
    }
    METART_INLINE void* place(const metart_arg& object) const { return reinterpret_cast<void*>(object.payload[0] + plain_.offset); }
    metart_arg read(const metart_arg* object) const { return detail::ask<metart_arg>(metart_field_get, raw_, object); }
    void write(const metart_arg* object, const metart_arg& value) const { detail::check(metart_field_set(raw_, object, &value)); }

    metart_field raw_ = nullptr;
    metart_plain_field plain_{};
};

// A class, a struct or a union: the library's own, or one of the standard library's.
class Klass : public Type {
public:
    using Type::Type;
    explicit Klass(Type type) : Type(type) {}

    // A new object on the heap, by the constructor that the arguments pick.
    template <class... Args>
    METART_INLINE Object create(Args&&... args) const {
        Object made;
        made.callFunction(detail::ByClass{raw_}, detail::pass(std::forward<Args>(args))...);
        return made;
    }
    // The same in the caller's storage, where the Object runs only the destructor.
    template <class... Args>
    Object createAt(void* storage, std::size_t size, Args&&... args) const {
        return createFrom(storage, size, detail::pass(std::forward<Args>(args))...);
    }

    // An overload set, which may be inherited. "Base::name" does not dispatch on the object.
    Method method(std::string_view name) const { return detail::ask<metart_method>(metart_class_method, raw_, detail::text(name)); }
    // A field or a static data member, which may be inherited. "Base::name" reaches a shadowed one.
    Field field(std::string_view name) const { return detail::ask<metart_field>(metart_class_field, raw_, detail::text(name)); }

    // These list what the class itself declares, with one Method for each overload.
    std::vector<Base> bases() const;
    std::vector<Field> fields() const { return detail::askList<Field, metart_field>(metart_class_fields, raw_, false); }
    std::vector<Field> statics() const { return detail::askList<Field, metart_field>(metart_class_fields, raw_, true); }
    std::vector<Method> methods() const { return detail::askList<Method, metart_method>(metart_class_methods, raw_); }
    std::vector<Method> constructors() const { return Method(detail::ask<metart_method>(metart_class_constructors, raw_)).overloads(); }

    // Whether it is `base` or derives from it.
    bool isA(Klass base) const { return detail::ask<bool>(metart_type_is_a, raw_, base.raw_); }
    bool isAbstract() const { return info().is_abstract; }
    bool isPolymorphic() const { return info().is_polymorphic; }

private:
    template <class... Passed>
    Object createFrom(void* storage, std::size_t size, Passed&&... args) const {
        const metart_arg list[] = {args.arg()..., {}};
        return Object(detail::ask<metart_value>(metart_create_in, raw_, storage, size, list, sizeof...(args)));
    }
};

// A direct base of a class.
class Base : public Klass {
public:
    Base(const metart_base_info& raw) : Klass(raw.type_), base_(raw) {}

    metart_access access() const { return base_.access; }
    bool isVirtual() const { return base_.is_virtual; }
    // In a complete object.
    std::size_t offset() const { return base_.offset; }

private:
    metart_base_info base_;
};

// What a client asks of a module: metart::Require().version(2, 4).signature(0x1234).
class Require {
public:
    // The same major version, and this minor version or a later one.
    Require version(unsigned majorVersion, unsigned minorVersion) const {
        return Require({true, majorVersion, minorVersion, raw_.has_signature, raw_.signature});
    }
    // Exactly this Module::signature().
    Require signature(std::uint64_t pinned) const { return Require({raw_.has_version, raw_.major, raw_.minor, true, pinned}); }

    explicit Require(metart_requirement raw = {}) : raw_(raw) {}
    metart_requirement raw() const { return raw_; }

private:
    metart_requirement raw_;
};

// The meta objects of one run of metagen, linked in or loaded. A module is never unloaded.
class Module {
public:
    Module(metart_module raw = nullptr) : raw_(raw) {}

    std::string name() const { return detail::string(info().name); }
    std::string path() const { return detail::string(info().path); }
    // As "major.minor".
    std::string version() const { return std::to_string(info().major) + '.' + std::to_string(info().minor); }
    // A hash of its layouts and its functions' types.
    std::uint64_t signature() const { return info().signature; }
    std::vector<Klass> classes() const {
        return raw_ ? detail::askList<Klass, metart_type>(metart_classes, raw_) : std::vector<Klass>();
    }
    // Fails unless it meets the requirement.
    void require(Require requirement) const { detail::check(metart_module_require(raw_, requirement.raw())); }

    explicit operator bool() const { return raw_; }
    metart_module raw() const { return raw_; }

private:
    metart_module_info info() const { return detail::ask<metart_module_info>(metart_module_describe, raw_); }

    metart_module raw_;
};

inline Closure::Closure(const Method& function)
    : raw_(detail::ask<metart_closure*>(metart_closure_of, function.raw()), metart_closure_abandon) {}

inline Module Type::module() const { return info().module; }
inline std::vector<Base> Klass::bases() const { return detail::askList<Base, metart_base_info>(metart_class_bases, raw_); }

inline Type Handle::type() const { return raw_.arg.shape.type_; }
inline Klass Handle::klass() const { return object().shape.type_; }
inline bool Handle::isA(Klass base) const { return !isNull() && klass().isA(base); }
inline Ref Handle::cast(Klass target) const {
    if (!target) throw Error(METART_NULL, "the class is null");
    return object(target.raw());
}

inline Ref ref(Type type, void* address) {
    if (!type) throw Error(METART_NULL, "the type is null");
    return detail::ask<metart_arg>(metart_borrow, type.raw(), address, false);
}

}  // namespace metart
