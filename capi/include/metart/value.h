// Objects and results: Ref borrows, Object owns, and Value is whatever a call gave. Include <metart.h>.
#pragma once

#include "cache.h"

#include <iosfwd>

namespace metart {

class Klass;
class Method;
class Object;
class Ref;
class Type;
class Value;

namespace detail {

// The elements of a std::vector, which are reached with no call of the runtime.
class VectorElements {
public:
    // It is false if the value is anything else.
    METART_INLINE explicit VectorElements(const metart_arg& value) : isConst_(value.shape.is_const) {
        static std::atomic<const metart_vector_info*> recent[16];
        auto& cached = recent[reinterpret_cast<std::size_t>(value.shape.type_) / 16 % std::size(recent)];
        if (!METART_LIKELY(isPlace(value))) return;
        info_ = cached.load(std::memory_order_acquire);
        if (!METART_LIKELY(info_ && info_->type_ == value.shape.type_)) {
            if (!(info_ = metart_vector_describe(value.shape.type_))) return;
            cached.store(info_, std::memory_order_release);
        }
        std::memcpy(bounds_, address(value), sizeof bounds_);
    }
    METART_INLINE explicit operator bool() const { return info_; }
    METART_INLINE std::size_t size() const { return (bounds_[1] - bounds_[0]) / info_->element_size; }
    METART_INLINE bool has(std::size_t index) const {
        return info_ && !__builtin_mul_overflow(index, info_->element_size, &index) && index < bounds_[1] - bounds_[0];
    }
    METART_INLINE metart_arg operator[](std::size_t index) const {
        return makeArg(info_->element, METART_LVALUE, isConst_, bounds_[0] + index * info_->element_size);
    }

private:
    const metart_vector_info* info_ = nullptr;
    std::size_t bounds_[2] = {};
    bool isConst_;
};

}  // namespace detail

// What Ref, Object and Value share. One that is a pointer, raw or smart, stands for its object.
// A const handle is like a const pointer: whether the object is const is its own matter.
class Handle {
public:
    // The address of the object, or the value of a pointer.
    void* address() const { return raw_.arg.shape.form == METART_IMMEDIATE ? nullptr : detail::address(raw_.arg); }
    // Its static type or, for a raw pointer, the type that it points to.
    Type type() const;
    // The object's dynamic class or, if no module describes that, the nearest base that one does.
    Klass klass() const;
    bool isA(Klass base) const;
    bool isConst() const { return raw_.arg.shape.is_const; }
    bool isVoid() const { return raw_.arg.shape.form == METART_VOID; }
    // Whether it is empty, or a null pointer.
    bool isNull() const { return isVoid() || detail::ask<bool>(metart_is_null, &raw_.arg); }
    // Casts up, down or across.
    Ref cast(Klass target) const;

    // A number, an enum, a std::string, a pointer, a reference or a copy, if nothing is lost.
    template <class T>
    METART_INLINE T as() const& {
        return read<T, false>();
    }
    // The same, but an object that this handle owns is moved from.
    template <class T>
    METART_INLINE T as() && {
        return read<T, true>();
    }

    // Calls a method by name. "Base::name" calls that base's own implementation.
    template <class... Args>
    METART_INLINE Value call(std::string_view name, Args&&... args) const;

    // Calls a std::function, a function pointer or a functor.
    template <class... Args>
    Value operator()(Args&&... args) const;

    // The value of a field, private or not. "Base::name" reaches a shadowed one.
    Value get(std::string_view name) const;
    template <class T>
    void set(std::string_view name, T&& value) const {
        detail::check(metart_field_set(findField(name), &raw_.arg, &keep(detail::pass(std::forward<T>(value)).arg())));
    }
    // The field itself, in place.
    Ref field(std::string_view name) const;
    // Assigns to the object itself.
    template <class T>
    void assign(T&& value) const {
        detail::check(metart_assign(&raw_.arg, &keep(detail::pass(std::forward<T>(value)).arg())));
    }

    // A new object of the dynamic class, by its copy constructor or its move constructor.
    Object copy() const;
    Object move() const;

    // For arrays, strings and standard containers. The elements of a map are pairs.
    std::size_t size() const {
        const detail::VectorElements vector(raw_.arg);
        return vector ? vector.size() : detail::ask<std::size_t>(metart_size, &raw_.arg);
    }
    template <class Key>
    METART_INLINE Ref operator[](Key&& indexOrKey) const;
    std::vector<Ref> elements() const;

    // Readable text, within bounds.
    std::string str() const { return isVoid() ? "void" : detail::askText(metart_print, &raw_.arg); }

    // For the C ABI.
    const metart_value& raw() const { return raw_; }
    metart_value& raw() { return raw_; }

protected:
    Handle() = default;
    METART_INLINE explicit Handle(const metart_arg& arg) { detail::copy(raw_.arg, arg); }
    METART_INLINE explicit Handle(const metart_value& raw) { detail::copy(raw_, raw); }

    static const metart_arg& keep(const metart_arg& temporary) { return temporary; }
    metart_arg object(metart_type as = nullptr) const { return detail::ask<metart_arg>(metart_cast, &raw_.arg, as); }

    metart_value raw_{};

private:
    metart_field findField(std::string_view name) const {
        return detail::ask<metart_field>(metart_object_field, &raw_.arg, detail::text(name));
    }

    template <class T>
    T* pointer() const {
        const metart_type target = detail::getType<T>();
        return reinterpret_cast<T*>(detail::ask<void*>(metart_read_pointer, &raw_.arg, target, std::is_const_v<T>));
    }

    template <class T>
    T& referent() const {
        if (T* found = pointer<T>()) return *found;
        throw Error(METART_NULL, "the pointer is null");
    }

    template <class T>
    __attribute__((noinline, cold)) static T number(const metart_arg& arg) {
        T value;
        if constexpr (std::is_enum_v<T>)
            if (!detail::findType<T>()) return static_cast<T>(number<std::underlying_type_t<T>>(arg));
        detail::check(metart_read_number(&arg, detail::getType<T>(), &value));
        return value;
    }

    template <class T, bool mayMove>
    METART_INLINE T read() const {
        using Plain = std::remove_cv_t<T>;
        if constexpr (detail::isNumber<Plain> || std::is_enum_v<Plain>) {
            const metart_shape& shape = raw_.arg.shape;
            const metart_type known = detail::knownType<Plain>.load(std::memory_order_relaxed);
            if (!METART_LIKELY(shape.form == METART_IMMEDIATE) || !METART_LIKELY(shape.type_ == known)) {
                Plain stored;
                if (shape.form == METART_LVALUE && shape.type_ == known)
                    return std::memcpy(&stored, detail::address(raw_.arg), sizeof stored), stored;
                metart_arg other;
                detail::copy(other, raw_.arg);
                return number<Plain>(other);
            }
            const std::size_t words[] = {raw_.arg.payload[0], sizeof(Plain) > sizeof(std::size_t) ? raw_.arg.payload[1] : 0};
            Plain value;
            std::memcpy(&value, words, sizeof value);
            return value;
        } else if constexpr (std::is_same_v<Plain, std::string>) {
            if (detail::isPlace(raw_.arg) && raw_.arg.shape.type_ == detail::findType<std::string>()) {
                std::string& text = *static_cast<std::string*>(address());
                if (mayMove && raw_.holding && !isConst()) return std::move(text);
                return text;
            }
            return detail::askText(metart_read_text, &raw_.arg);
        } else if constexpr (std::is_pointer_v<Plain>) {
            return pointer<std::remove_pointer_t<Plain>>();
        } else if constexpr (std::is_reference_v<T>) {
            return static_cast<T>(referent<std::remove_reference_t<T>>());
        } else if constexpr (std::is_void_v<T>) {
            return;
        } else if constexpr (mayMove && !std::is_copy_constructible_v<Plain>) {
            if (!raw_.holding) throw Error(METART_UNAVAILABLE, "the object is borrowed and cannot be copied: ask for a reference");
            return std::move(referent<Plain>());
        } else {
            if constexpr (mayMove)
                if (raw_.holding && !isConst()) return std::move(referent<Plain>());
            return referent<const Plain>();
        }
    }
};

namespace detail {

// A handle that may own its object.
class Owner : public Handle {
public:
    Owner() = default;
    // Takes over what a C function gave.
    explicit Owner(const metart_value& raw) : Handle(raw) {}
    Owner(Owner&& other) noexcept { swap(other); }
    Owner& operator=(Owner&& other) noexcept {
        Owner(std::move(other)).swap(*this);
        return *this;
    }
    METART_INLINE ~Owner() {
        if (METART_LIKELY(!raw_.holding && !raw_.temporaries)) return;
        if (raw_.holding && origin_) {
            deleteResult(origin_->object, detail::address(raw_.arg));
        } else {
            metart_value dropped;
            detail::copy(dropped, raw_);
            metart_error_free(metart_value_drop(&dropped));
        }
    }

    // Whether it will destroy an object.
    bool owns() const { return raw_.holding; }
    // Destroys the object now.
    void reset() noexcept { Owner().swap(*this); }
    // Gives the object up, to the caller or to a library that will delete it.
    Ref release();

protected:
    void swap(Owner& other) noexcept {
        std::swap(raw_, other.raw_);
        std::swap(origin_, other.origin_);
    }

    template <class Key, class... Passed>
    METART_INLINE void callMethod(Key key, const metart_arg& self, Passed&&... args) {
        CallCache<Key, Passed...>::callDirectly(raw_, origin_, key, self, args...);
    }
    template <class Key, class... Passed>
    METART_INLINE void callFunction(Key key, Passed&&... args) {
        CallCache<Key, Passed...>::callByThunk(raw_, origin_, key, noReceiver(), args...);
    }

private:
    friend Handle;
    friend Klass;
    friend Method;

    // The cached call that allocated the object, unless the runtime did.
    const metart_cached_call* origin_ = nullptr;
};

}  // namespace detail

// A call's result, or a field's value: nothing, a number, a pointer, a reference, or an object of its own.
class Value : public detail::Owner {
public:
    using Owner::Owner;
    METART_INLINE Value() = default;
    Value(Value&&) = default;
    Value& operator=(Value&&) = default;
    METART_INLINE ~Value() = default;
    METART_INLINE Value(const metart_arg& borrowed) { detail::copy(raw_.arg, borrowed); }
};

// An object that is destroyed with this handle.
class Object : public detail::Owner {
public:
    using Owner::Owner;
    METART_INLINE Object() = default;
    Object(Object&&) = default;
    Object& operator=(Object&&) = default;
    METART_INLINE ~Object() = default;
    // From a result that was returned by value, or with `returns = "owned"`.
    Object(Value&& result) {
        if (!result.owns() && !result.isNull()) throw Error(METART_MISMATCH, "the result is borrowed: take a metart::Ref, or copy() it");
        if (result.owns()) swap(result);
    }
    explicit operator bool() const { return address(); }
};

// An object that something else owns.
class Ref : public Handle {
public:
    Ref() = default;
    METART_INLINE Ref(const metart_arg& borrowed) : Handle(borrowed) {}
    Ref(const Object& object) : Handle(object.raw().arg) {}
    // What a result is or points to, as its dynamic class. A null pointer gives an empty Ref.
    Ref(const Value& result) : Handle(result.raw().arg) {
        const std::uint8_t form = raw_.arg.shape.form;
        if (form == METART_IMMEDIATE) return;
        if (!address()) raw_.arg = {};
        else if (form == METART_POINTER || detail::ask<metart_type_info>(metart_type_describe, raw_.arg.shape.type_).is_polymorphic)
            raw_.arg = object();
    }
    Ref(Value&& result) : Ref(static_cast<const Value&>(result)) {
        if (result.owns() || result.raw().temporaries)
            throw Error(METART_MISMATCH, "the result would be destroyed under its Ref: keep it as a metart::Value");
    }
    explicit operator bool() const { return !isVoid(); }

    // The same object, as const.
    Ref asConst() const {
        Ref view = *this;
        view.raw_.arg.shape.is_const = true;
        return view;
    }
};

// Borrows an object that was made elsewhere, given by reference or by pointer, as its dynamic class.
template <class T>
Ref ref(T&& existing) {
    using Plain = std::remove_cv_t<std::remove_reference_t<T>>;
    if constexpr (std::is_pointer_v<Plain>) {
        return existing ? ref(*existing) : Ref();
    } else if constexpr (std::is_base_of_v<Handle, Plain>) {
        return Ref(std::forward<T>(existing));
    } else {
        static_assert(std::is_reference_v<T>, "a temporary would be destroyed under its Ref");
        const metart_arg known = detail::at(__builtin_addressof(existing), METART_LVALUE);
        if (!detail::isPlace(known)) detail::getType<Plain>();
        return detail::ask<metart_arg>(metart_borrow, known.shape.type_, detail::address(known), known.shape.is_const);
    }
}

// Borrows the object of a class at an address.
Ref ref(Type type, void* address);

namespace detail {

template <std::size_t count>
struct List : Handle {
    template <class... Items>
    explicit List(const Items&... given) : items{given..., {}} {
        check(metart_list(items, count, &raw_.arg));
    }
    List(const List&) = delete;
    const metart_arg items[count + 1];
};

}  // namespace detail

// A braced list, as an argument: a container's elements, or a constructor's arguments. It borrows
// its items, so write it in the call itself.
template <class... Items>
detail::List<sizeof...(Items)> list(Items&&... items) {
    const auto item = [](auto&& it) -> metart_arg {
        if constexpr (std::is_base_of_v<Handle, std::remove_reference_t<decltype(it)>>) return it.raw().arg;
        else if constexpr (std::is_same_v<std::decay_t<decltype(it)>, Closure>) return it.arg();
        else return detail::passPlain(std::forward<decltype(it)>(it)).arg();
    };
    return detail::List<sizeof...(Items)>(item(std::forward<Items>(items))...);
}

template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const Handle& value) {
    return out << value.str();
}

template <class... Args>
METART_INLINE Value Handle::call(std::string_view name, Args&&... args) const {
    Value result;
    result.callMethod(detail::ByName{name}, raw_.arg, detail::pass(std::forward<Args>(args))...);
    return result;
}

template <class... Args>
Value Handle::operator()(Args&&... args) const {
    return call("operator()", std::forward<Args>(args)...);
}

inline Ref Error::thrown() const { return thrown_; }

inline Value Handle::get(std::string_view name) const {
    return detail::ask<metart_arg>(metart_field_get, findField(name), &raw_.arg);
}

inline Ref Handle::field(std::string_view name) const {
    return detail::ask<metart_arg>(metart_field_place, findField(name), &raw_.arg);
}

inline Object Handle::copy() const {
    metart_arg source = object();
    source.shape.form = METART_LVALUE;
    return Object(detail::ask<metart_value>(metart_copy, &source));
}

inline Object Handle::move() const {
    metart_arg source = object();
    source.shape.form = METART_RVALUE;
    return Object(detail::ask<metart_value>(metart_copy, &source));
}

template <class Key>
METART_INLINE Ref Handle::operator[](Key&& indexOrKey) const {
    if constexpr (std::is_integral_v<std::remove_reference_t<Key>> && sizeof(Key) <= sizeof(std::size_t)) {
        const detail::VectorElements vector(raw_.arg);
        const auto index = static_cast<std::size_t>(indexOrKey);
        if (METART_LIKELY(vector.has(index))) return vector[index];
    }
    return detail::ask<metart_arg>(metart_at, &raw_.arg, &keep(detail::pass(std::forward<Key>(indexOrKey)).arg()));
}

inline std::vector<Ref> Handle::elements() const {
    const detail::VectorElements vector(raw_.arg);
    if (!vector) return detail::askList<Ref, metart_arg>(metart_elements, &raw_.arg);
    std::vector<Ref> all;
    all.reserve(vector.size());
    for (std::size_t index = 0, size = vector.size(); index < size; ++index) all.emplace_back(vector[index]);
    return all;
}

inline Ref detail::Owner::release() {
    check(metart_value_release(&raw_));
    return std::exchange(raw_.arg, {});
}

}  // namespace metart
