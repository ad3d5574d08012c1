// C++ values as arguments. Include <metart.h>.
#pragma once

#include "core.h"

#include <cstddef>
#include <cstdint>

namespace metart {

class Closure;
class Handle;
class Method;

namespace detail {

METART_INLINE std::size_t word(const volatile void* address) { return reinterpret_cast<std::size_t>(address); }
METART_INLINE void* address(const metart_arg& arg) { return reinterpret_cast<void*>(arg.payload[0]); }
METART_INLINE bool isPlace(const metart_arg& arg) {
    return arg.shape.form == METART_LVALUE || arg.shape.form == METART_RVALUE;
}

METART_INLINE metart_arg makeArg(metart_type type, metart_form form, bool isConst, std::size_t payload) {
    return {{payload, 0}, {type, static_cast<std::uint8_t>(form), isConst, false, false}};
}

// These go member by member. A compiler then keeps a result in registers, where a copy of the whole
// would put it in memory and stall on reading it back.
METART_INLINE void copy(metart_shape& to, const metart_shape& from) {
    to.type_ = from.type_, to.form = from.form, to.is_const = from.is_const;
    to.is_literal = from.is_literal, to.is_owned = from.is_owned;
}
METART_INLINE void copy(metart_arg& to, const metart_arg& from) {
    to.payload[0] = from.payload[0], to.payload[1] = from.payload[1];
    copy(to.shape, from.shape);
}
METART_INLINE void copy(metart_value& to, const metart_value& from) {
    copy(to.arg, from.arg);
    to.holding = from.holding, to.temporaries = from.temporaries;
}

METART_INLINE bool same(const metart_shape& a, const metart_shape& b) {
    std::uint32_t ours, theirs;
    std::memcpy(&ours, &a.form, sizeof ours);
    std::memcpy(&theirs, &b.form, sizeof theirs);
    return METART_LIKELY(a.type_ == b.type_) && METART_LIKELY(ours == theirs);
}

template <class T>
METART_INLINE metart_arg immediate(metart_type type, const T& value) {
    metart_arg arg = makeArg(type, METART_IMMEDIATE, false, 0);
    std::memcpy(arg.payload, &value, sizeof value);
    return arg;
}

// Each class below is one kind of argument, with the same members:
//   arg()               the argument, for the runtime
//   has(shape)          whether it has the shape that a cached call was made for
//   storage()           the address of its value, for a thunk or a conversion
//   direct()            its value, for a direct call, if canPassDirectly()

// The shape of a number follows from its C++ type. `Stored` is the number T, or a reference to it.
template <class Stored, class T>
struct Numeric {
    Stored value;
    METART_INLINE bool has(const metart_shape&) const { return true; }
    METART_INLINE void* storage() const { return const_cast<T*>(&value); }
    METART_INLINE T direct() const { return value; }
    bool canPassDirectly(const metart_cached_arg& cached) const { return cached.passes_number; }
};

template <class T>
struct Number : Numeric<T, T> {
    METART_INLINE metart_arg arg() const { return immediate(getType<T>(), this->value); }
};

// A number that has an address. The callee may write it, unless T is const.
template <class T>
struct Variable : Numeric<T&, std::remove_const_t<T>> {
    METART_INLINE metart_arg arg() const { return makeArg(getType<T>(), METART_LVALUE, std::is_const_v<T>, word(&this->value)); }
};

// Anything whose shape is known only at run time.
template <class Arg>
struct Dynamic {
    Arg value;
    METART_INLINE const metart_arg& arg() const { return value; }
    METART_INLINE bool has(const metart_shape& shape) const { return same(value.shape, shape); }
    METART_INLINE void* storage() const { return isPlace(value) ? address(value) : const_cast<std::size_t*>(value.payload); }
    METART_INLINE void* direct() const { return address(value); }
    bool canPassDirectly(const metart_cached_arg& cached) const { return cached.passes_word; }
};

using Any = Dynamic<metart_arg>;
// The value of a handle, which is not copied.
using Held = Dynamic<const metart_arg&>;

// A handle that is an rvalue. It is left empty if the callee takes its object over.
struct Moved : Any {
    explicit Moved(metart_value& source) : Any{source.arg}, owner(source.holding ? &source : nullptr) {
        if (!owner) return;
        value.shape.form = METART_RVALUE;
        value.payload[1] = word(&source.holding);
    }
    Moved(const Moved&) = delete;
    ~Moved() {
        if (owner && !owner->holding) owner->arg = {};
    }
    metart_value* owner;
};

template <class T, class = void>
inline constexpr bool isComplete = false;
template <class T>
inline constexpr bool isComplete<T, std::void_t<decltype(sizeof(T))>> = true;

template <class T>
constexpr bool isPolymorphic() {
    if constexpr (std::is_class_v<T> && isComplete<T>) return std::is_polymorphic_v<T>;
    return false;
}

// For a type that no module describes: the nearest base that one does, or a string's text.
template <class T>
__attribute__((noinline)) metart_arg undescribed(T* object, metart_form form) {
    using Plain = std::remove_cv_t<T>;
    if (!object) return metart_nullptr();
    if constexpr (isPolymorphic<Plain>()) {
        metart_arg base = ask<metart_arg>(metart_borrow, nullptr, const_cast<Plain*>(object), std::is_const_v<T>);
        base.shape.form = static_cast<std::uint8_t>(form);
        if (base.shape.type_) return base;
    }
    if constexpr (std::is_same_v<Plain, std::string> || std::is_same_v<Plain, std::string_view>) {
        metart_arg bytes = metart_string(text(*object));
        if (std::is_same_v<Plain, std::string>) bytes.shape.form = METART_TERMINATED_TEXT;
        if (form != METART_POINTER) return bytes;
    } else if constexpr (std::is_enum_v<Plain>) {
        if (form != METART_POINTER) return immediate(getType<std::underlying_type_t<Plain>>(), *object);
    } else if constexpr (!std::is_function_v<T>) {
        if (form == METART_POINTER) return makeArg(getType<void>(), form, std::is_const_v<T>, word(object));
    }
    fail(metart_undescribed(text(mangledName<Plain>())));
}

template <class T>
METART_INLINE metart_arg at(T* object, metart_form form) {
    const metart_type type = findType<T>();
    if (!METART_LIKELY(type)) return undescribed(object, form);
    return makeArg(type, form, std::is_const_v<T>, reinterpret_cast<std::size_t>(object));
}

// As the value or the object that it is.
template <class T>
METART_INLINE auto passPlain(T&& value) {
    using Plain = std::remove_cv_t<std::remove_reference_t<T>>;
    constexpr bool isVariable = std::is_same_v<T, Plain&> || std::is_same_v<T, const Plain&>;
    if constexpr (std::is_base_of_v<Handle, Plain>) {
        if constexpr (std::is_same_v<T, Plain>) return Moved(value.raw());
        else return Held{value.raw().arg};
    } else if constexpr (std::is_same_v<Plain, metart_arg>) {
        return Any{value};
    } else if constexpr (isNumber<Plain>) {
        if constexpr (isVariable) return Variable<std::remove_reference_t<T>>{{value}};
        else return Number<Plain>{{value}};
    } else if constexpr (std::is_null_pointer_v<Plain>) {
        return Any{makeArg(getType<void>(), METART_NULLPTR, false, 0)};
    } else if constexpr (std::is_array_v<Plain> || std::is_function_v<Plain>) {
        return Any{at(+value, METART_POINTER)};
    } else if constexpr (std::is_pointer_v<Plain>) {
        // As a variable, it can also bind to a reference to a pointer.
        const bool isPlace = isVariable && findType<Plain>();
        return Any{isPlace ? at(&value, METART_LVALUE) : at(value, METART_POINTER)};
    } else if constexpr (std::is_enum_v<Plain> && !isVariable) {
        const metart_type type = findType<Plain>();
        return Any{immediate(type ? type : getType<std::underlying_type_t<Plain>>(), value)};
    } else {
        return Any{at(__builtin_addressof(value), std::is_reference_v<T> ? METART_LVALUE : METART_RVALUE)};
    }
}

// A pointer to a function with the parameters of a function or of an operator().
template <class Result, class... Params>
auto signatureOf(Result (*)(Params...)) -> Result (*)(Params...);
template <class Class, class Result, class... Params>
auto signatureOf(Result (Class::*)(Params...)) -> Result (*)(Params...);
template <class Class, class Result, class... Params>
auto signatureOf(Result (Class::*)(Params...) const) -> Result (*)(Params...);

template <class T, class = void, class = void>
struct Signature {};
template <class T>
struct Signature<T*, std::enable_if_t<std::is_function_v<T>>, std::void_t<decltype(signatureOf(std::declval<T*>()))>> {
    using Pointer = decltype(signatureOf(std::declval<T*>()));
};
template <class T>
struct Signature<T, std::enable_if_t<std::is_class_v<T> && isComplete<T>>, std::void_t<decltype(signatureOf(&T::operator()))>> {
    using Pointer = decltype(signatureOf(&T::operator()));
};

template <class T, class = void>
inline constexpr bool hasSignature = false;
template <class T>
inline constexpr bool hasSignature<T, std::void_t<typename Signature<T>::Pointer>> = true;

template <class T, class = void>
inline constexpr bool isStandardFunction = false;
template <class T>
inline constexpr bool isStandardFunction<T, std::void_t<typename T::result_type, decltype(std::declval<T&>() = nullptr)>> = true;

// Whether it is a function, a std::function, or like a lambda. Any other functor is an object.
template <class T>
constexpr bool isCallable() {
    if constexpr (std::is_same_v<T, Closure> || std::is_same_v<T, Method>) return true;
    else if constexpr (!hasSignature<T>) return false;
    else if constexpr (std::is_convertible_v<T, typename Signature<T>::Pointer> || isStandardFunction<T>) return true;
    else return !std::is_move_assignable_v<T> && !std::is_polymorphic_v<T>;
}

// closure.h defines it.
template <class T>
auto passCallable(T&& callable);

template <class T>
METART_INLINE auto pass(T&& value) {
    if constexpr (isCallable<std::decay_t<T>>()) return passCallable(std::forward<T>(value));
    else return passPlain(std::forward<T>(value));
}

// The object of a call or a field. A pointer is treated as its object.
template <class T>
METART_INLINE auto receiver(T&& self) {
    using Plain = std::remove_cv_t<std::remove_reference_t<T>>;
    if constexpr (std::is_base_of_v<Handle, Plain>) return Held{self.raw().arg};
    else if constexpr (std::is_pointer_v<Plain> && std::is_class_v<std::remove_pointer_t<Plain>>)
        return Any{at(self, self ? METART_LVALUE : METART_POINTER)};
    else return passPlain(std::forward<T>(self));
}

}  // namespace detail
}  // namespace metart
