// Objects in another process or on another host. Link with -lmetart_remote. The program needs no module,
// but to send or fetch an object by value.
#pragma once

#include "../ustream.h"
#include "events.h"

#include <chrono>
#include <iterator>
#include <memory>
#include <optional>

#include "push_macros.inc"

namespace metart {

class Proxy;

// An out-parameter of a remote call. See metart::out.
template <class T>
struct Out {
    T& variable;
};

// The callee writes `variable`, through a pointer or a reference.
template <class T>
Out<T> out(T& variable) {
    return {variable};
}

namespace detail {

template <class T, class = void>
inline constexpr bool isRemoteRange = false;
template <class T>
inline constexpr bool isRemoteRange<T, std::void_t<typename T::value_type, decltype(std::declval<const T&>().end())>> = true;
template <class T, std::size_t n>
inline constexpr bool isRemoteRange<T[n]> = true;
template <class T>
inline constexpr bool isRemotePair = false;
template <class First, class Second>
inline constexpr bool isRemotePair<std::pair<First, Second>> = true;
template <class T>
inline constexpr bool isRemoteOptional = false;
template <class T>
inline constexpr bool isRemoteOptional<std::optional<T>> = true;

[[noreturn]] inline void failRemotely(metart_error* error);

inline void checkRemote(metart_error* error) {
    if (error) failRemotely(error);
}

template <class Function, class... Args>
Proxy askProxy(Function function, Args... args);

template <class Function, class Target, class... Args>
Proxy callRemotely(Function function, Target target, std::string_view name, const Args&... args);

}  // namespace detail

// An argument or a result of a remote call: plain data, or an object that stays on the server. A copy
// stands for the same object, which lives at least until the last copy is destroyed.
class Proxy {
public:
    Proxy() : raw_(metart_proxy_new_null()) {}
    Proxy(const Proxy& other) : raw_(metart_proxy_clone(other.raw_)) {}
    Proxy(Proxy&& other) noexcept : raw_(std::exchange(other.raw_, nullptr)) {}
    Proxy& operator=(Proxy other) noexcept { return std::swap(raw_, other.raw_), *this; }
    ~Proxy() { metart_proxy_free(raw_); }
    // Takes over a value of the C ABI.
    static Proxy adopt(metart_proxy* raw) { return Proxy(raw); }
    metart_proxy* raw() const { return raw_; }

    // A number, an enum, a string, nullptr, an optional, a pair or a container. Any other object goes by value.
    template <class T>
    static Proxy of(const T& value) {
        using namespace detail;
        if constexpr (std::is_same_v<T, Proxy>) {
            return value;
        } else if constexpr (std::is_null_pointer_v<T> || std::is_same_v<T, std::nullopt_t>) {
            return Proxy();
        } else if constexpr (isNumber<T>) {
            return askProxy(metart_proxy_new_number, text(scalarName<T>), &value);
        } else if constexpr (std::is_enum_v<T>) {
            const bool isSigned = std::is_signed_v<std::underlying_type_t<T>>;
            return askProxy(metart_proxy_new_enum, text(mangledName<T>()), static_cast<std::int64_t>(value), isSigned);
        } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
            if constexpr (std::is_pointer_v<T>)
                if (!value) return Proxy();
            return askProxy(metart_proxy_new_text, text(value));
        } else if constexpr (isRemoteOptional<T>) {
            return value ? of(*value) : Proxy();
        } else if constexpr (isRemotePair<T>) {
            return list(value.first, value.second);
        } else if constexpr (isRemoteRange<T>) {
            std::vector<Proxy> items;
            for (auto&& item : value) items.push_back(of<typename std::iterator_traits<decltype(std::begin(value))>::value_type>(item));
            return listOf(items);
        } else {
            static_assert(!std::is_pointer_v<T>, "a pointer means nothing on a server: pass a Proxy, the object itself, or metart::out");
            const std::string stream = ustream::dump(value);
            return askProxy(metart_proxy_new_stream, text(stream));
        }
    }
    template <class T>
    static Proxy of(Out<T> out) {
        const char* name = detail::scalarName<T> ? detail::scalarName<T> : "";
        return detail::askProxy(metart_proxy_new_out, detail::text(name), of(out.variable).raw_);
    }
    // A braced list.
    template <class... Items>
    static Proxy list(const Items&... items) {
        return listOf({of(items)...});
    }

    // No result, a null pointer or an empty optional.
    bool isNull() const { return metart_proxy_get_kind(raw_) == METART_PROXY_NULL; }
    bool isObject() const { return metart_proxy_get_kind(raw_) == METART_PROXY_OBJECT; }
    // Of the object's dynamic class.
    std::string typeName() const { return detail::askText(metart_proxy_type_name, raw_); }
    std::string toString() const { return detail::askText(metart_proxy_print, raw_); }

    // Any type that `of` takes, if nothing is lost. An object is fetched by value.
    template <class T>
    T as() const {
        using namespace detail;
        if constexpr (std::is_same_v<T, Proxy>) {
            return *this;
        } else if constexpr (isNumber<T>) {
            T number;
            check(metart_proxy_to_number(raw_, text(scalarName<T>), &number));
            return number;
        } else if constexpr (std::is_enum_v<T>) {
            return static_cast<T>(as<std::underlying_type_t<T>>());
        } else if constexpr (std::is_same_v<T, std::string>) {
            return detail::string(ask<metart_text>(metart_proxy_to_text, raw_));
        } else if constexpr (isRemoteOptional<T>) {
            return isNull() ? T() : T(as<typename T::value_type>());
        } else if constexpr (isRemotePair<T>) {
            return T(at(0).template as<std::remove_const_t<typename T::first_type>>(), at(1).template as<typename T::second_type>());
        } else if constexpr (isRemoteRange<T>) {
            T all;
            for (const Proxy& item : elements()) all.insert(all.end(), item.template as<typename T::value_type>());
            return all;
        } else {
            return std::move(*fetch<T>());
        }
    }
    // The object and all that it reaches, as a stream; as a local copy.
    std::string dump() const { return detail::askText(metart_proxy_dump, raw_); }
    template <class T>
    std::unique_ptr<T> fetch() const {
        return std::unique_ptr<T>(ustream::load<T>(dump()));
    }

    template <class... Args>
    Proxy call(std::string_view method, const Args&... args) const {
        return detail::callRemotely(metart_proxy_call, raw_, method, args...);
    }
    // A field, private or not.
    Proxy get(std::string_view field) const { return detail::askProxy(metart_proxy_get, raw_, detail::text(field)); }
    template <class T>
    void set(std::string_view field, const T& value) const {
        detail::checkRemote(metart_proxy_set(raw_, detail::text(field), of(value).raw_));
    }

    std::size_t size() const { return detail::ask<std::size_t>(metart_proxy_size, raw_); }
    template <class Key>
    Proxy at(const Key& key) const {
        return detail::askProxy(metart_proxy_at, raw_, of(key).raw_);
    }
    template <class Key, class T>
    void setAt(const Key& key, const T& value) const {
        detail::checkRemote(metart_proxy_set_at(raw_, of(key).raw_, of(value).raw_));
    }
    // To the end of a sequence, or into a set.
    template <class T>
    void push(const T& value) const {
        detail::checkRemote(metart_proxy_push(raw_, of(value).raw_));
    }
    template <class Key>
    void erase(const Key& key) const {
        detail::checkRemote(metart_proxy_erase(raw_, of(key).raw_));
    }
    // All that a loop over it gives, in one request.
    std::vector<Proxy> elements() const {
        const Proxy all = detail::askProxy(metart_proxy_elements, raw_);
        std::vector<Proxy> items;
        for (std::size_t index = 0, count = all.size(); index < count; ++index) items.push_back(all.at(index));
        return items;
    }

    // Lets any client look it up, until it is unpublished or the server ends.
    void publish(std::string_view name) const { detail::checkRemote(metart_proxy_publish(raw_, detail::text(name))); }
    // Has metart::poll call `callback` for each later update by any client, in order and once.
    Subscription observe(Subscription::Callback callback) const { return {metart_proxy_observe, raw_, std::move(callback)}; }

private:
    explicit Proxy(metart_proxy* raw) : raw_(raw) {}
    static Proxy listOf(const std::vector<Proxy>& items) {
        std::vector<metart_proxy*> raw;
        for (const Proxy& item : items) raw.push_back(item.raw_);
        return detail::askProxy(metart_proxy_new_list, raw.data(), raw.size());
    }

    metart_proxy* raw_;
};

// The library has thrown on the server.
class RemoteError : public Error {
public:
    explicit RemoteError(const metart_error* error) : Error(error), thrown_(Proxy::adopt(metart_proxy_thrown(error))) {}
    // What it threw, which is null if no module describes its type.
    const Proxy& thrown() const { return thrown_; }

private:
    Proxy thrown_;
};

// A connection to a server. It stays open as long as any copy of it, or any of its proxies, lasts.
class Remote {
public:
    // A timeout of zero is none.
    Remote(std::string_view address, std::chrono::duration<double> timeout)
        : raw_(detail::ask<metart_remote_connection*>(metart_connect, detail::text(address), timeout.count()), metart_remote_free) {}
    metart_remote_connection* raw() const { return raw_.get(); }

    template <class... Args>
    Proxy create(std::string_view className, const Args&... args) const {
        return detail::callRemotely(metart_remote_create, raw(), className, args...);
    }
    // A free or a static function, by its qualified name.
    template <class... Args>
    Proxy call(std::string_view function, const Args&... args) const {
        return detail::callRemotely(metart_remote_call, raw(), function, args...);
    }
    // A global, a static member or an enumerator.
    Proxy get(std::string_view name) const { return detail::askProxy(metart_remote_get, raw(), detail::text(name)); }
    template <class T>
    void set(std::string_view name, const T& value) const {
        detail::checkRemote(metart_remote_set(raw(), detail::text(name), Proxy::of(value).raw()));
    }

    // A copy on the server of a stream's graph; of a local object and all that it reaches.
    Proxy load(std::string_view stream) const { return detail::askProxy(metart_remote_load, raw(), detail::text(stream)); }
    template <class T>
    Proxy send(const T& root) const {
        return load(ustream::dump(root));
    }

    // The object that some client has published. From now on, new objects are made beside it.
    Proxy lookup(std::string_view name) const { return detail::askProxy(metart_remote_lookup, raw(), detail::text(name)); }
    void unpublish(std::string_view name) const { detail::check(metart_remote_unpublish(raw(), detail::text(name))); }

    void setTimeout(std::chrono::duration<double> timeout) const { detail::check(metart_remote_set_timeout(raw(), timeout.count())); }
    // Frees all of its objects that are not published. Its proxies then throw.
    void close() const { detail::check(metart_remote_close(raw())); }

private:
    std::shared_ptr<metart_remote_connection> raw_;
};

// Connects to `runclass serve`, at the path of its socket or at nats://HOST:PORT/NAME.
inline Remote connect(std::string_view address, std::chrono::duration<double> timeout = std::chrono::seconds(30)) {
    return Remote(address, timeout);
}

namespace detail {

inline void failRemotely(metart_error* error) {
    if (metart_error_describe(error).kind != METART_EXCEPTION) fail(error);
    const std::unique_ptr<metart_error, void (*)(metart_error*)> owner(error, metart_error_free);
    throw RemoteError(error);
}

template <class Function, class... Args>
Proxy askProxy(Function function, Args... args) {
    metart_proxy* result = nullptr;
    checkRemote(function(args..., &result));
    return Proxy::adopt(result);
}

template <class T>
void takeWritten(const T&, const Proxy&) {}
template <class T>
void takeWritten(Out<T> out, const Proxy& written) {
    out.variable = written.as<T>();
}

template <class Function, class Target, class... Args>
Proxy callRemotely(Function function, Target target, std::string_view name, const Args&... args) {
    const Proxy values[] = {Proxy::of(args)..., Proxy::adopt(nullptr)};
    metart_proxy* raw[sizeof...(args) + 1];
    for (std::size_t index = 0; index <= sizeof...(args); ++index) raw[index] = values[index].raw();
    Proxy result = askProxy(function, target, text(name), +raw, sizeof...(args));
    [[maybe_unused]] const Proxy* next = values;
    (takeWritten(args, *next++), ...);
    return result;
}

}  // namespace detail
}  // namespace metart

#include "pop_macros.inc"
