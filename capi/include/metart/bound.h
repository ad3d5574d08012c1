// A method whose signature has been checked once. Include <metart.h>.
#pragma once

#include "cache.h"

namespace metart {

template <class Signature>
class Bound;

namespace detail {

template <class T>
metart_parameter parameter() {
    using Referent = std::remove_reference_t<T>;
    return {getType<Referent>(), std::is_rvalue_reference_v<T> ? METART_BY_RVALUE_REFERENCE
                                 : !std::is_reference_v<T>     ? METART_BY_VALUE
                                 : std::is_const_v<Referent>   ? METART_BY_CONST_REFERENCE
                                                               : METART_BY_REFERENCE};
}

}  // namespace detail

template <class Result, class... Params>
class Bound<Result(Params...)> {
public:
    explicit Bound(metart_method method) {
        const metart_parameter params[] = {detail::parameter<Params>()..., {}};
        detail::check(metart_bind(method, detail::parameter<Result>(), params, sizeof...(Params), &binding_));
    }

    // `self` is an object of the class that the method was asked of, or null for a static or free function.
    METART_INLINE METART_UNCHECKED_CALL Result operator()(void* self, Params... args) const {
        if (!METART_CALLS_DIRECTLY || !METART_LIKELY(binding_.is_member_pointer))
            return callOutOfLine(self, std::forward<Params>(args)...);
        Result (detail::AnyClass::*member)(Params...);
        std::memcpy(&member, binding_.target, sizeof member);
        auto* object = reinterpret_cast<detail::AnyClass*>(static_cast<char*>(self) + binding_.self_offset);
        return callDirectly([&]() METART_UNCHECKED_CALL -> Result { return (object->*member)(std::forward<Params>(args)...); });
    }

private:
    template <class Call>
    static METART_INLINE Result guarded(const Call& call) {
        try {
            return call();
        } METART_CATCH()
    }

    template <class Call>
    METART_INLINE Result callDirectly(const Call& call) const {
        if constexpr (std::is_void_v<Result>) {
            guarded(call);
            detail::checkDeferred(binding_.pending_errors);
        } else {
            std::remove_cv_t<Result> result = guarded(call);
            detail::checkDeferred(binding_.pending_errors);
            if constexpr (std::is_reference_v<Result>) return static_cast<Result>(result);
            else return result;
        }
    }

    __attribute__((noinline)) METART_UNCHECKED_CALL Result callOutOfLine(void* self, Params&&... args) const {
        if (METART_CALLS_DIRECTLY && binding_.is_function_pointer) {
            const auto function = reinterpret_cast<Result (*)(Params...)>(binding_.target[0]);
            return callDirectly([&]() METART_UNCHECKED_CALL -> Result { return function(std::forward<Params>(args)...); });
        }
        void* const argv[] = {const_cast<void*>(static_cast<const volatile void*>(__builtin_addressof(args)))..., nullptr};
        if constexpr (std::is_void_v<Result>) {
            detail::check(metart_call_bound(&binding_, self, argv, nullptr));
        } else if constexpr (std::is_reference_v<Result>) {
            void* referent;
            detail::check(metart_call_bound(&binding_, self, argv, &referent));
            return static_cast<Result>(*static_cast<std::remove_reference_t<Result>*>(referent));
        } else {
            using Plain = std::remove_cv_t<Result>;
            alignas(Plain) unsigned char storage[sizeof(Plain)];
            detail::check(metart_call_bound(&binding_, self, argv, storage));
            struct Destroyer {
                Plain* object;
                ~Destroyer() { object->~Plain(); }
            } made{std::launder(reinterpret_cast<Plain*>(storage))};
            return std::move(*made.object);
        }
    }

    metart_binding binding_;
};

}  // namespace metart
