// A lambda as something that the library can call. Include <metart.h>.
#pragma once

#include "value.h"

#include <memory>

namespace metart {

namespace detail {

struct AnyState {
    explicit AnyState(std::string_view type) : type(type) {}
    virtual ~AnyState() = default;
    std::string_view type;
};

template <class T>
struct State final : AnyState {
    template <class Given>
    State(std::in_place_t, Given&& given) : AnyState(mangledName<T>()), value(std::forward<Given>(given)) {}
    T value;
};

template <class T>
T& stateAs(void* raw) {
    AnyState* const state = static_cast<AnyState*>(raw);
    if (!state || state->type != mangledName<T>())
        throw Error(METART_MISMATCH, "the object has no state of this type: make it with createWith()");
    return static_cast<State<T>*>(state)->value;
}

}  // namespace detail

// One call from the library. A lambda may take it as its first parameter. It and its Refs last for that call.
class Invocation {
public:
    explicit Invocation(metart_invocation* raw) : raw_(raw) {}
    Invocation(const Invocation&) = delete;

    std::size_t size() const { return raw_->count; }
    Ref operator[](std::size_t index) const {
        if (index >= size()) throw Error(METART_INDEX, signature() + " has no argument " + std::to_string(index));
        return raw_->args[index];
    }
    std::string name() const { return detail::string(raw_->name); }
    std::string signature() const { return detail::string(raw_->signature); }

    // In an override: the object, and what createWith() was given for it.
    Ref self() const { return raw_->self_; }
    template <class T>
    T& state() const {
        return detail::stateAs<T>(raw_->state);
    }
    // Runs the base's own method on the same arguments. Its result becomes this call's, so return nothing.
    void callBase() { detail::check(metart_invocation_call_base(raw_)); }

    metart_invocation* raw() const { return raw_; }

private:
    metart_invocation* raw_;
};

namespace detail {

// The argument for a lambda's parameter of type P.
template <class P>
decltype(auto) parameterFrom(const metart_arg& arg) {
    using Plain = std::remove_cv_t<std::remove_reference_t<P>>;
    constexpr bool isWritable = std::is_same_v<P, Plain&>;
    // A parameter has a name, even one that was passed by value.
    Ref given(arg);
    if (isPlace(arg)) given.raw().arg.shape.form = METART_LVALUE;
    if constexpr (std::is_same_v<Plain, Value>) return Value(arg);
    else if constexpr (std::is_base_of_v<Handle, Plain>) return arg.shape.form == METART_POINTER && !address(arg) ? Ref() : Ref(given);
    else if constexpr (isWritable) return given.as<P>();
    else if constexpr (std::is_same_v<Plain, std::string> || std::is_same_v<Plain, std::string_view>) return given.as<std::string>();
    else if constexpr (std::is_scalar_v<Plain>) return given.as<Plain>();
    else if constexpr (std::is_reference_v<P>) return given.as<P>();
    else if constexpr (std::is_copy_constructible_v<Plain>) return given.as<Plain>();
    else return given.as<Plain&&>();
}

// What tells overloads apart for a parameter of type P. Null fits any.
template <class P>
metart_type parameterType() {
    using Plain = std::remove_cv_t<std::remove_reference_t<P>>;
    if constexpr (std::is_base_of_v<Handle, Plain>) return nullptr;
    else if constexpr (std::is_same_v<Plain, std::string_view>) return findType<std::string>();
    else return findType<Plain>();
}

// Inside a catch block. A library's exception goes on as its own class, and any other as the caller's.
__attribute__((noinline, cold)) inline metart_error* caughtInCallback() noexcept {
    try {
        throw;
    } catch (const Error& error) {
        try {
            if (error.exception()) std::rethrow_exception(error.exception());
        } catch (...) {
            return metart_catch(rethrow);
        }
        return metart_catch_own(rethrow);
    } catch (...) {
        return metart_catch_own(rethrow);
    }
}

template <class T>
void finish(metart_invocation* call, T&& result) {
    const auto give = [&](const metart_arg& arg) { check(metart_invocation_return(call, &arg)); };
    if constexpr (std::is_base_of_v<Owner, T>) {
        // The library takes a new object over.
        if (call->returns_pointer && result.owns()) return give(result.raw().arg), void(result.release());
    }
    give(pass(std::forward<T>(result)).arg());
}

template <class Function, bool takesInvocation, class... Params>
struct Adaptor {
    template <std::size_t... at>
    static void apply(Function& function, Invocation& call, std::index_sequence<at...>) {
        const auto run = [&](auto&&... args) -> decltype(auto) {
            if constexpr (takesInvocation) return function(call, std::forward<decltype(args)>(args)...);
            else return function(std::forward<decltype(args)>(args)...);
        };
        // One expression, since the result may point into a converted argument.
        if constexpr (std::is_void_v<decltype(run(parameterFrom<Params>(call.raw()->args[at])...))>)
            run(parameterFrom<Params>(call.raw()->args[at])...);
        else
            finish(call.raw(), run(parameterFrom<Params>(call.raw()->args[at])...));
    }

    static metart_error* enter(void* context, metart_invocation* raw) noexcept try {
        Invocation call(raw);
        apply(*static_cast<Function*>(context), call, std::index_sequence_for<Params...>());
        return nullptr;
    } catch (...) {
        return caughtInCallback();
    }

    template <class Given>
    static metart_closure* make(Given&& function) {
        const metart_type params[] = {parameterType<Params>()..., nullptr};
        const auto release = [](void* context) noexcept { delete static_cast<Function*>(context); };
        const std::size_t arity = takesInvocation && !sizeof...(Params) ? METART_ANY_ARITY : sizeof...(Params);
        return ask<metart_closure*>(metart_closure_new, metart_handler{enter, new Function(std::forward<Given>(function)), release, arity, params});
    }
};

template <class Function, class... Params>
struct AdaptorFor : Adaptor<Function, false, Params...> {};
template <class Function, class... Params>
struct AdaptorFor<Function, Invocation&, Params...> : Adaptor<Function, true, Params...> {};

template <class Function, class Result, class... Params>
AdaptorFor<Function, Params...> adaptorOf(Result (*)(Params...));

template <class Function, class Given>
metart_closure* makeClosure(Given&& function) {
    static_assert(hasSignature<Function>, "a closure needs one signature: write metart::Ref in place of auto");
    return decltype(adaptorOf<Function>(typename Signature<Function>::Pointer()))::make(std::forward<Given>(function));
}

}  // namespace detail

// An argument for a std::function or a function pointer. A call makes one from a lambda by itself.
// As a function pointer it is the same each time, and is valid until its last copy is destroyed.
class Closure {
public:
    // From a lambda, a function or a functor, which it copies.
    template <class Function, class Plain = std::decay_t<Function>,
              std::enable_if_t<!std::is_same_v<Plain, Closure> && !std::is_same_v<Plain, Method>, int> = 0>
    Closure(Function&& function) : raw_(detail::makeClosure<Plain>(std::forward<Function>(function)), metart_closure_free) {}
    // From a static or free function of a module.
    Closure(const Method& function);

    metart_arg arg() const { return metart_closure_arg(raw()); }
    const metart_closure* raw() const { return raw_.get(); }

private:
    std::shared_ptr<metart_closure> raw_;
};

namespace detail {

// Nothing tells when the library is done with a function pointer, so a closure that becomes one is kept.
using Abandoned = std::unique_ptr<metart_closure, void (*)(metart_closure*)>;

struct PassedCallable : Any {
    Abandoned closure{nullptr, metart_closure_abandon};

    void own(metart_closure* made) {
        closure.reset(made);
        value = metart_closure_arg(made);
    }
};

template <class T>
auto passCallable(T&& callable) {
    using Plain = std::decay_t<T>;
    PassedCallable passed{};
    if constexpr (std::is_same_v<Plain, Closure>) {
        passed.value = callable.arg();
    } else if constexpr (std::is_same_v<Plain, Method>) {
        passed.own(ask<metart_closure*>(metart_closure_of, callable.raw()));
    } else if (findType<std::remove_pointer_t<Plain>>()) {
        passed.value = passPlain(std::forward<T>(callable)).arg();
    } else if constexpr (!std::is_constructible_v<Plain, T>) {
        throw Error(METART_UNAVAILABLE, "the lambda cannot be copied: pass it with std::move");
    } else if constexpr (std::is_empty_v<Plain>) {
        // All lambdas of such a type are alike, so a loop keeps only one.
        static thread_local const Abandoned shared(makeClosure<Plain>(std::forward<T>(callable)), metart_closure_abandon);
        passed.value = metart_closure_arg(shared.get());
    } else {
        Plain copy(std::forward<T>(callable));
        bool isNull = false;
        if constexpr (std::is_pointer_v<Plain> || isStandardFunction<Plain>) isNull = !copy;
        if (isNull) passed.value = metart_nullptr();
        else passed.own(makeClosure<Plain>(std::move(copy)));
    }
    return passed;
}

}  // namespace detail
}  // namespace metart
