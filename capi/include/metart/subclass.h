// Subclasses that are made at run time, from lambdas. Include <metart.h>.
#pragma once

#include "meta.h"

namespace metart {

// `method` is a name, or one overload as in "Visit(const Text&)". A name alone stands for the overloads
// that suit the lambda's parameters.
struct Override {
    std::string method;
    Closure closure;
};

// It is cheap to copy, and lasts as long as the process, with its lambdas.
class Subclass {
public:
    Subclass(Klass base, const std::vector<Override>& overrides) {
        std::vector<metart_override> list;
        for (const Override& it : overrides) list.push_back({detail::text(it.method), it.closure.raw()});
        raw_ = detail::ask<const metart_subclass*>(metart_derive, base.raw(), list.data(), list.size());
    }

    // A new object on the heap, by the base's constructor that the arguments pick, even a protected one.
    template <class... Args>
    Object create(Args&&... args) const {
        return createFrom(nullptr, detail::pass(std::forward<Args>(args))...);
    }
    // The same, with a value that its overrides reach as Invocation::state(). That ends with the object.
    template <class T, class... Args>
    Object createWith(T&& state, Args&&... args) const {
        return createFrom(std::make_unique<detail::State<std::decay_t<T>>>(std::in_place, std::forward<T>(state)),
                          detail::pass(std::forward<Args>(args))...);
    }

    const metart_subclass* raw() const { return raw_; }

private:
    template <class... Passed>
    Object createFrom(std::unique_ptr<detail::AnyState> state, Passed&&... args) const {
        const metart_arg list[] = {args.arg()..., {}};
        const auto release = [](void* it) noexcept { delete static_cast<detail::AnyState*>(it); };
        return Object(detail::ask<metart_value>(metart_subclass_create, raw_, list, sizeof...(args), metart_state{state.release(), release}));
    }

    const metart_subclass* raw_;
};

// What Subclass::createWith() was given for the object that `object` is or points to.
template <class T>
T& stateOf(const Handle& object) {
    return detail::stateAs<T>(detail::ask<void*>(metart_object_state, &object.raw().arg));
}

}  // namespace metart
