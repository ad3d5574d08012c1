// One object, of which each process has a real copy. Link with -lmetart_remote. One thread at a time may
// use replicas.
#pragma once

#include "events.h"

#include "push_macros.inc"

namespace metart {

// A lock, a batch or a read. Its destructor ends it too, but cannot report a failure.
class [[nodiscard]] Block {
public:
    explicit Block(metart_replica_block* raw = nullptr) : raw_(raw) {}
    Block(Block&& other) noexcept : raw_(std::exchange(other.raw_, nullptr)) {}
    ~Block() { metart_error_free(metart_replica_end(raw_)); }
    void end() { detail::check(metart_replica_end(std::exchange(raw_, nullptr))); }

private:
    metart_replica_block* raw_;
};

// A replicated object, a part of one, or a plain value that one has given. A copy stands for the same.
class Replica {
public:
    // Takes over a value of the C ABI.
    explicit Replica(metart_replica* raw) : raw_(raw, metart_replica_free) {}
    metart_replica* raw() const { return raw_.get(); }

    // Calls a method: here if the overload is const, and otherwise in every replica. An argument goes
    // by value, unless it is a part of this replica.
    template <class... Args>
    Replica call(std::string_view name, Args&&... args) const {
        const Block reading = readIfAny<Args...>();
        return withArguments(
            [&](const metart_arg* list, std::size_t count) { return ask(metart_replica_call, detail::text(name), list, count); },
            argument(std::forward<Args>(args))...);
    }

    // A field, private or not.
    Replica get(std::string_view name) const { return ask(metart_replica_get, detail::text(name)); }
    template <class T>
    void set(std::string_view name, T&& value) const {
        const Block reading = readIfAny<T>();
        withArguments([&](const metart_arg* list, std::size_t) { detail::check(metart_replica_set(raw(), detail::text(name), list)); },
                      argument(std::forward<T>(value)));
    }

    template <class Key>
    Replica operator[](Key&& indexOrKey) const {
        const Block reading = readIfAny<Key>();
        return withArguments([&](const metart_arg* list, std::size_t) { return ask(metart_replica_at, list); },
                             argument(std::forward<Key>(indexOrKey)));
    }
    template <class Key, class T>
    void setAt(Key&& indexOrKey, T&& value) const {
        const Block reading = readIfAny<Key, T>();
        withArguments([&](const metart_arg* list, std::size_t) { detail::check(metart_replica_set_at(raw(), list, list + 1)); },
                      argument(std::forward<Key>(indexOrKey)), argument(std::forward<T>(value)));
    }

    // Calls `reader` with the local object, as a const Ref that is up to date. Keep nothing that points into it.
    template <class Reader>
    auto read(Reader reader) const {
        const Block reading = beginRead();
        return reader(Ref(detail::ask<metart_arg>(metart_replica_local, raw(), false)));
    }
    // A number, an enum, a std::string or a copy.
    template <class T>
    T as() const {
        static_assert(!std::is_reference_v<T> && !std::is_pointer_v<T>, "an update could leave it dangling: use read()");
        return read([](Ref local) { return local.as<T>(); });
    }
    bool isNull() const { return read([](Ref local) { return local.isNull(); }); }
    std::size_t size() const { return read([](Ref local) { return local.size(); }); }
    std::string str() const { return read([](Ref local) { return local.str(); }); }

    // The same object as const, so that nothing is logged through it.
    Replica reader() const { return ask(metart_replica_reader, false); }
    // Likewise, and a read does not ask the log. It may be a few milliseconds behind.
    Replica staleReader() const { return ask(metart_replica_reader, true); }

    // No other replica's update comes between those of the block. After `lease` with no update, another
    // may break the lock, and the block can then write nothing.
    Block locked(std::chrono::duration<double> lease = std::chrono::seconds(5)) const {
        return Block(detail::ask<metart_replica_block*>(metart_replica_lock, raw(), lease.count()));
    }
    // The updates of the block are not awaited, and give nothing.
    Block batched() const { return Block(detail::ask<metart_replica_block*>(metart_replica_batch, raw())); }
    // Has metart::poll call `callback` for each later update, in order and once.
    Subscription observe(Subscription::Callback callback) const { return {metart_replica_observe, raw(), std::move(callback)}; }
    // Has every replica compare itself with this one, before it serves another read.
    void verify() const { detail::check(metart_replica_verify(raw())); }
    // Stores a snapshot now, and trims the log.
    void snapshot() const { detail::check(metart_replica_snapshot(raw())); }

private:
    template <class... Args>
    friend Replica replica(std::string_view address, Klass klass, Args&&... args);

    template <class T>
    static constexpr bool isReplica = std::is_same_v<std::decay_t<T>, Replica>;

    template <class T>
    static auto argument(T&& value) {
        if constexpr (isReplica<T>) return detail::Any{detail::ask<metart_arg>(metart_replica_local, value.raw(), true)};
        else return detail::pass(std::forward<T>(value));
    }
    template <class Use, class... Passed>
    static auto withArguments(Use use, const Passed&... passed) {
        const metart_arg list[] = {passed.arg()..., metart_arg{}};
        return use(+list, sizeof...(passed));
    }

    Block beginRead() const { return Block(detail::ask<metart_replica_block*>(metart_replica_read, raw())); }
    // An update that arrived later could move an argument.
    template <class... Args>
    Block readIfAny() const {
        return (isReplica<Args> || ...) ? beginRead() : Block();
    }
    template <class Function, class... Args>
    Replica ask(Function function, Args... args) const {
        return Replica(detail::ask<metart_replica*>(function, raw(), args...));
    }

    std::shared_ptr<metart_replica> raw_;
};

namespace detail {

inline Replica openReplica(std::string_view address, metart_type type, const metart_arg* args, std::size_t count) {
    const double seconds = 30;
    return Replica(ask<metart_replica*>(metart_replica_open, text(address), type, args, count, seconds));
}

}  // namespace detail

// This process's copy of the object at a path, or at nats://HOST:PORT/NAME. The first process makes it from `args`.
template <class... Args>
Replica replica(std::string_view address, Klass klass, Args&&... args) {
    const auto open = [&](const metart_arg* list, std::size_t count) { return detail::openReplica(address, klass.raw(), list, count); };
    return Replica::withArguments(open, detail::pass(std::forward<Args>(args))...);
}

// The same, for an object that exists.
inline Replica replica(std::string_view address) { return detail::openReplica(address, nullptr, nullptr, 0); }

}  // namespace metart

#include "pop_macros.inc"
