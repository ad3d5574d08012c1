// Repeats a call that the runtime has resolved, from its metart_cached_call. Include <metart.h>.
//
// Nothing is decided here. If no cached call matches the shapes and the values, the runtime is asked.
#pragma once

#include "arguments.h"

#include <array>
#include <new>
#include <pthread.h>

namespace metart::detail {

// The class in a direct call, whatever it really is. It is never defined, so the compiler assumes nothing.
struct AnyClass;

struct BothRegisters {
    std::size_t integer;
    double real;
};

METART_INLINE std::size_t bitsOf(double real) {
    std::size_t bits;
    std::memcpy(&bits, &real, sizeof bits);
    return bits;
}

// Reads the `size` bytes that have just been written to a word. A wider read would stall.
METART_INLINE std::size_t readWritten(const std::size_t& word, std::size_t size) {
    std::uint32_t half;
    std::uint8_t byte;
    if (size == sizeof half) return std::memcpy(&half, &word, sizeof half), half;
    if (size == sizeof byte) return std::memcpy(&byte, &word, sizeof byte), byte;
    return word;
}

// The keys of the cache: how the user named the function. Each recognises its own cached calls.

struct ByMethod {
    metart_method method;
    METART_INLINE std::size_t hash() const { return word(method); }
    METART_INLINE bool matches(const metart_cached_call* cached) const { return cached->method == method; }
    metart_error* call(const metart_arg& self, const metart_arg* args, std::size_t count, metart_value* out,
                       const metart_cached_call** cached) const {
        return metart_invoke(method, self.shape.type_ ? &self : nullptr, args, count, out, cached);
    }
};

struct ByName {
    std::string_view name;
    // It folds to a constant for a literal.
    METART_INLINE std::size_t hash() const {
        const std::size_t size = name.size();
        if (size < 4) return size == 0 ? 0 : size + 4u * name[0] + 1024u * name[size / 2] + 262144u * name[size - 1];
        std::uint32_t head, tail;
        std::memcpy(&head, name.data(), 4);
        std::memcpy(&tail, name.data() + size - 4, 4);
        return (std::size_t{head} << 24) + tail + size;
    }
    METART_INLINE bool matches(const metart_cached_call* cached) const {
        return cached->name_size == name.size() && std::memcmp(cached->name, name.data(), name.size()) == 0;
    }
    metart_error* call(const metart_arg& self, const metart_arg* args, std::size_t count, metart_value* out,
                       const metart_cached_call** cached) const {
        return metart_call(&self, text(name), args, count, out, cached);
    }
};

struct ByClass {
    metart_type type;
    METART_INLINE std::size_t hash() const { return word(type); }
    METART_INLINE bool matches(const metart_cached_call* cached) const { return cached->result.type_ == type; }
    metart_error* call(const metart_arg&, const metart_arg* args, std::size_t count, metart_value* out,
                       const metart_cached_call** cached) const {
        return metart_create(type, args, count, out, cached);
    }
};

METART_INLINE metart_arg noReceiver() { return makeArg(getType<void>(), METART_VOID, false, 0); }

// Stack storage for a converted argument.
struct Converted : metart_converted_arg {
    METART_INLINE Converted() { string = nullptr; }
    Converted(const Converted&) = delete;
    METART_INLINE ~Converted() {
        if (!METART_LIKELY(!string)) metart_converted_arg_clear(this);
    }

    // Sets `parameter`, unless the conversion declines the value.
    METART_INLINE bool convert(const metart_cached_arg& arg, void* storage, void*& parameter) {
        parameter = arg.conversion ? metart_convert(arg.conversion, storage, this) : storage;
        return !arg.conversion || parameter;
    }
};

// Where the memory of the last result waits for the next, if this thread may use it.
METART_INLINE void** spareOf(const metart_cached_object& object) {
    const bool isOurs = METART_REUSES_MEMORY && object.spare_thread && object.spare_thread == static_cast<std::size_t>(pthread_self());
    return isOurs ? const_cast<void**>(&object.spare) : nullptr;
}

METART_INLINE void* allocateResult(const metart_cached_object& object) {
    void** const spare = spareOf(object);
    return spare && *spare ? std::exchange(*spare, nullptr) : ::operator new(object.size);
}

// Deletes an object that a cached call returned.
METART_INLINE METART_UNCHECKED_CALL void deleteResult(const metart_cached_object& object, void* result) noexcept {
    try {
        if (object.destroy.thunk) object.destroy.thunk(object.destroy.target, result, nullptr, nullptr);
    } catch (...) {
        // This runs in a destructor, which cannot report it.
    }
    if (object.destroy_frees) return;
    void** const spare = spareOf(object);
    if (spare && !*spare) *spare = result;
    else ::operator delete(result);
}

// `result` is the object that the call has returned, or null.
__attribute__((noinline, cold)) inline void failIfDeferred(const metart_cached_object& object, void* result) {
    metart_error* const error = metart_deferred_error();
    if (error && result) deleteResult(object, result);
    check(error);
}

// The cached calls for one kind of key, and for arguments of these kinds. `out` is empty before a call.
// If the result is an object that the header has allocated, `origin` is set to the call that made it.
template <class Key, class... Passed>
class CallCache {
public:
    using Origin = const metart_cached_call*;

    // The quickest case, which is inlined into the caller: a direct call of the member function.
    static METART_INLINE void callDirectly(metart_value& out, Origin& origin, Key key, const metart_arg& self, Passed&... args) {
        const metart_cached_call* cached = direct[slot(key, self)].load(std::memory_order_acquire);
        if (!METART_LIKELY(matches(cached, key, self, args...))) {
            metart_value value;
            origin = callOutOfLine(value, key, self, args...);
            return copy(out, value);
        }
        std::size_t bits;
        try {
            // Whatever fits a word comes back in the register of a size_t or of a double.
#ifdef __x86_64__
            const BothRegisters both = callMember<BothRegisters>(cached, self, args...);
            bits = cached->returns_real ? bitsOf(both.real) : both.integer;
#else
            bits = cached->returns_real ? bitsOf(callMember<double>(cached, self, args...))
                                        : callMember<std::size_t>(cached, self, args...);
#endif
        } METART_CATCH()
        checkDeferred(cached->pending_errors);
        out.arg.payload[0] = bits;
        out.arg.shape.type_ = cached->result.type_;
        out.arg.shape.form = cached->result.form;
        out.arg.shape.is_const = cached->result.is_const;
    }

    // Any other cached call: converts the arguments, and runs the thunk.
    static METART_INLINE void callByThunk(metart_value& out, Origin& origin, Key key, const metart_arg& self, Passed&... args) {
        const metart_cached_call* cached = byThunk[slot(key, self)].load(std::memory_order_acquire);
        if (METART_LIKELY(matches(cached, key, self, args...)) && METART_LIKELY(convertAndCall(out, cached, self, args...))) {
            origin = cached;
        } else {
            metart_value value;
            callRuntime(value, key, self, args...);
            copy(out, value);
        }
    }

private:
    static constexpr int slotBits = 6;
    static inline std::atomic<const metart_cached_call*> direct[1 << slotBits] = {}, byThunk[1 << slotBits] = {};

    static METART_INLINE std::size_t slot(Key key, const metart_arg& self) {
        return ((key.hash() * 8 + word(self.shape.type_)) * 0x9e3779b97f4a7c15u) >> (64 - slotBits);
    }

    static METART_INLINE bool matches(const metart_cached_call* cached, Key key, const metart_arg& self, const Passed&... args) {
        if (!METART_LIKELY(cached) || !METART_LIKELY(key.matches(cached))) return false;
        [[maybe_unused]] const metart_cached_arg* arg = cached->args;
        return METART_LIKELY(same(cached->receiver, self.shape)) && (METART_LIKELY(args.has(arg++->shape)) && ...);
    }

    static METART_INLINE void* thisOf(const metart_cached_call* cached, const metart_arg& self) {
        return reinterpret_cast<void*>(self.payload[0] + cached->this_offset);
    }

    // The member's real type differs, but the ABI passes both in the same registers.
    template <class Result>
    static METART_INLINE METART_UNCHECKED_CALL Result callMember(const metart_cached_call* cached, const metart_arg& self,
                                                                 const Passed&... args) {
        Result (AnyClass::*member)(decltype(args.direct())...);
        std::memcpy(&member, cached->member, sizeof member);
        return (static_cast<AnyClass*>(thisOf(cached, self))->*member)(args.direct()...);
    }

    // Returns false, having called nothing, if a conversion declines its value. Rust has this loop as
    // CachedCall::with_parameters, and both convert through ArgConversion::apply.
    static METART_INLINE METART_UNCHECKED_CALL bool convertAndCall(metart_value& out, const metart_cached_call* cached,
                                                              const metart_arg& self, Passed&... args) {
        void* argv[METART_MAX_CACHED_PARAMETERS + sizeof...(Passed)];
        if (cached->has_defaults) std::memcpy(argv, cached->defaults, sizeof cached->defaults);
        [[maybe_unused]] std::array<Converted, sizeof...(Passed)> converted;
        [[maybe_unused]] std::size_t at = 0;
        if (!((converted[at].convert(cached->args[at], args.storage(), argv[at]) && ++at) && ...)) return false;

        void* const object = cached->makes_object ? allocateResult(cached->object) : nullptr;
        alignas(metart_arg) std::size_t payload[] = {0, 0};
        try {
            cached->entry.thunk(cached->entry.target, thisOf(cached, self), argv, object ? object : payload);
        } METART_CATCH(::operator delete(object))
        if (mayHaveFailed(cached->pending_errors)) failIfDeferred(cached->object, object);
        out.arg.payload[0] = object ? word(object) : readWritten(payload[0], cached->result_size);
        out.arg.payload[1] = payload[1];
        copy(out.arg.shape, cached->result);
        out.holding = object ? METART_ON_HEAP : METART_BORROWED;
        return true;
    }

    __attribute__((noinline)) static Origin callOutOfLine(metart_value& out, Key key, const metart_arg& self, Passed&... args) {
        Origin origin = nullptr;
        out.temporaries = nullptr;
        if (METART_LIKELY(self.shape.form != METART_POINTER) || !address(self)) {
            callByThunk(out, origin, key, self, args...);
        } else {
            // Calls through a pointer share the cached calls of its object.
            out = {};
            callDirectly(out, origin, key, makeArg(self.shape.type_, METART_LVALUE, self.shape.is_const, self.payload[0]), args...);
        }
        return origin;
    }

    __attribute__((noinline)) static void callRuntime(metart_value& out, Key key, const metart_arg& self, Passed&... args) {
        const metart_arg list[] = {args.arg()..., {}};
        const metart_cached_call* cached = nullptr;
        check(key.call(self, list, sizeof...(args), &out, METART_CALLS_DIRECTLY ? &cached : nullptr));
        if (!cached) return;
        [[maybe_unused]] const metart_cached_arg* arg = cached->args;
        const bool isDirect = cached->is_direct && (args.canPassDirectly(*arg++) && ...);
        (isDirect ? direct : byThunk)[slot(key, self)].store(cached, std::memory_order_release);
    }
};

}  // namespace metart::detail
