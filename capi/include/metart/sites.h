// Repeats the calls that the runtime has decided. Include <metart.h>.
#pragma once

#include "arguments.h"

#include <new>

namespace metart::detail {

// Stands for any class. It is never defined, so the compiler assumes nothing about it.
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

// A word of which `size` bytes have just been written. A wider read would wait for that write.
METART_INLINE std::size_t written(const std::size_t& word, std::size_t size) {
    std::uint32_t half;
    std::uint8_t byte;
    if (size == sizeof half) return std::memcpy(&half, &word, sizeof half), half;
    if (size == sizeof byte) return std::memcpy(&byte, &word, sizeof byte), byte;
    return word;
}

// What a call is made through. Each kind tells its own sites, and asks the runtime for the rest.

struct ByMethod {
    metart_method method;
    METART_INLINE std::size_t hash() const { return word(method); }
    METART_INLINE bool owns(const metart_site* site) const { return site->method == method; }
    metart_error* ask(const metart_arg& self, const metart_arg* args, std::size_t count, metart_value* out,
                      const metart_site** site) const {
        return metart_invoke(method, self.shape.type_ ? &self : nullptr, args, count, out, site);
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
    METART_INLINE bool owns(const metart_site* site) const {
        return site->name.size == name.size() && std::memcmp(site->name.data, name.data(), name.size()) == 0;
    }
    metart_error* ask(const metart_arg& self, const metart_arg* args, std::size_t count, metart_value* out,
                      const metart_site** site) const {
        return metart_call(&self, text(name), args, count, out, site);
    }
};

struct ByClass {
    metart_type type;
    METART_INLINE std::size_t hash() const { return word(type); }
    METART_INLINE bool owns(const metart_site* site) const { return site->result.type_ == type; }
    metart_error* ask(const metart_arg&, const metart_arg* args, std::size_t count, metart_value* out,
                      const metart_site** site) const {
        return metart_create(type, args, count, out, site);
    }
};

METART_INLINE metart_arg noReceiver() { return makeArg(getType<void>(), METART_VOID, false, 0); }

// The sites of calls through one kind of key, with arguments of these kinds. Each use checks its site.
template <class Key, class... Passed>
class Sites {
public:
    // Calls the member function itself, where that is known to be possible. `out` is empty before.
    // `maker` becomes the site that made its object, if that was not the runtime.
    static METART_INLINE void call(metart_value& out, const metart_site*& maker, Key key, const metart_arg& self, Passed&... args) {
        const metart_site* site = direct[slot(key, self)].load(std::memory_order_acquire);
        if (!METART_LIKELY(serves(site, key, self, args...))) {
            metart_value value;
            maker = callApart(value, key, self, args...);
            return copy(out, value);
        }
        std::size_t bits;
        try {
            // Whatever fits a word comes back in the register of a size_t or of a double.
#ifdef __x86_64__
            const BothRegisters both = callMember<BothRegisters>(site, self, args...);
            bits = site->returns_real ? bitsOf(both.real) : both.integer;
#else
            bits = site->returns_real ? bitsOf(callMember<double>(site, self, args...))
                                      : callMember<std::size_t>(site, self, args...);
#endif
        } catch (...) {
            translate();
        }
        out.arg.payload[0] = bits;
        out.arg.shape.type_ = site->result.type_;
        out.arg.shape.form = site->result.form;
        out.arg.shape.is_const = site->result.is_const;
    }

    static METART_INLINE void callThunk(metart_value& out, const metart_site*& maker, Key key, const metart_arg& self, Passed&... args) {
        const metart_site* site = indirect[slot(key, self)].load(std::memory_order_acquire);
        if (!METART_LIKELY(serves(site, key, self, args...) && covers(site, args...))) {
            metart_value value;
            callRuntime(value, key, self, args...);
            return copy(out, value);
        }
        void* const object = site->object_size ? ::operator new(site->object_size) : nullptr;
        alignas(metart_arg) std::size_t payload[] = {0, 0};
        try {
            [[maybe_unused]] const metart_filling* filling = site->args;
            enter(site, self, object ? object : payload, {{args.fill(*filling++, typename Passed::Cell())...}});
        } catch (...) {
            ::operator delete(object);
            translate();
        }
        out.arg.payload[0] = object ? word(object) : written(payload[0], site->result_size), out.arg.payload[1] = payload[1];
        copy(out.arg.shape, site->result);
        out.holding = object ? METART_ON_HEAP : METART_BORROWED;
        maker = site;
    }

private:
    static constexpr int bits = 6;
    static inline std::atomic<const metart_site*> direct[1 << bits] = {}, indirect[1 << bits] = {};

    static METART_INLINE std::size_t slot(Key key, const metart_arg& self) {
        return ((key.hash() * 8 + word(self.shape.type_)) * 0x9e3779b97f4a7c15u) >> (64 - bits);
    }

    static METART_INLINE bool serves(const metart_site* site, Key key, const metart_arg& self, const Passed&... args) {
        if (!METART_LIKELY(site) || !METART_LIKELY(key.owns(site)) || !METART_LIKELY(same(site->self_, self.shape))) return false;
        [[maybe_unused]] const metart_filling* filling = site->args;
        return (METART_LIKELY(args.has(filling++->shape)) && ...);
    }

    static METART_INLINE bool covers(const metart_site* site, const Passed&... args) {
        [[maybe_unused]] const metart_filling* filling = site->args;
        return (METART_LIKELY(args.covers(*filling++)) && ...);
    }

    // With room for the default arguments after those that are given.
    struct Argv {
        void* slots[sizeof...(Passed) + METART_MAX_DEFAULTS];
    };

    static METART_INLINE void enter(const metart_site* site, const metart_arg& self, void* result, Argv&& argv) {
        std::memcpy(argv.slots + sizeof...(Passed), site->defaults, sizeof site->defaults);
        site->entry.thunk(site->entry.target, receiver(site, self), argv.slots, result);
    }

    static METART_INLINE void* receiver(const metart_site* site, const metart_arg& self) {
        return reinterpret_cast<void*>(self.payload[0] + site->self_offset);
    }

    template <class Result>
    static METART_INLINE Result callMember(const metart_site* site, const metart_arg& self, const Passed&... args) {
        Result (AnyClass::*member)(decltype(args.direct())...);
        std::memcpy(&member, site->member, sizeof member);
        return (static_cast<AnyClass*>(receiver(site, self))->*member)(args.direct()...);
    }

    __attribute__((noinline)) static const metart_site* callApart(metart_value& out, Key key, const metart_arg& self, Passed&... args) {
        const metart_site* maker = nullptr;
        out.temporaries = nullptr;
        if (METART_LIKELY(self.shape.form != METART_POINTER) || !address(self)) {
            callThunk(out, maker, key, self, args...);
        } else {
            // A pointer stands for its object.
            out = {};
            call(out, maker, key, makeArg(self.shape.type_, METART_LVALUE, self.shape.is_const, self.payload[0]), args...);
        }
        return maker;
    }

    __attribute__((noinline)) static void callRuntime(metart_value& out, Key key, const metart_arg& self, Passed&... args) {
        const metart_arg list[] = {args.arg()..., {}};
        const metart_site* site = nullptr;
        check(key.ask(self, list, sizeof...(args), &out, &site));
        if (site) {
            [[maybe_unused]] const metart_filling* filling = site->args;
            std::atomic<const metart_site*>* const table = site->is_direct && (args.suits(*filling++) && ...) ? direct : indirect;
            table[slot(key, self)].store(site, std::memory_order_release);
        }
    }
};

// Deletes an object that `maker` made.
METART_INLINE void unmake(const metart_site* maker, void* object) noexcept {
    try {
        if (maker->destroy.thunk) maker->destroy.thunk(maker->destroy.target, object, nullptr, nullptr);
    } catch (...) {
        // A destructor that throws has nobody to tell.
    }
    if (!maker->destroy_frees) ::operator delete(object);
}

}  // namespace metart::detail
