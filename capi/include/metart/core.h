// Errors, text and the C++ types' own meta objects. Include <metart.h>.
#pragma once

#include "../metart_c.h"

#include <atomic>
#include <cstring>
#include <exception>
#include <new>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>
#ifndef __cpp_rtti
#include <cxxabi.h>
#endif

#define METART_INLINE inline __attribute__((always_inline))
#define METART_LIKELY(condition) __builtin_expect(!!(condition), 1)

#ifdef __has_feature
#define METART_HAS_FEATURE(name) __has_feature(name)
#else
#define METART_HAS_FEATURE(name) 0
#endif

// The header calls the library's functions through pointers of other types, which -fsanitize=function and
// -fsanitize=cfi reject. Under those it has the runtime make each call. An older Clang does not say
// whether CFI is on, so the functions that make such calls are also exempt from both checks.
#if METART_HAS_FEATURE(function_sanitizer) || METART_HAS_FEATURE(cfi_sanitizer) || METART_HAS_FEATURE(undefined_behavior_sanitizer)
#define METART_CALLS_DIRECTLY false
#else
#define METART_CALLS_DIRECTLY true
#endif
#ifdef __clang__
#define METART_UNCHECKED_CALL __attribute__((no_sanitize("function", "cfi")))
#else
#define METART_UNCHECKED_CALL
#endif

// AddressSanitizer has to see each result's memory freed.
#if defined __SANITIZE_ADDRESS__ || METART_HAS_FEATURE(address_sanitizer)
#define METART_REUSES_MEMORY false
#else
#define METART_REUSES_MEMORY true
#endif

namespace metart {

class Ref;

// Every failure. what() names the cause and the cure.
class Error : public std::runtime_error {
public:
    Error(metart_error_kind kind, const std::string& message, std::string type = {}, std::string what = {})
        : std::runtime_error(message), kind_(kind), type_(std::move(type)), what_(std::move(what)) {}
    // From an error of the C ABI, which it does not free.
    explicit Error(const metart_error* error) : Error(metart_error_describe(error)) {
        const std::size_t word = reinterpret_cast<std::size_t>(metart_error_exception(error));
        static_assert(sizeof exception_ == sizeof word);
        alignas(std::exception_ptr) unsigned char borrowed[sizeof word];
        std::memcpy(borrowed, &word, sizeof word);
        exception_ = *std::launder(reinterpret_cast<std::exception_ptr*>(borrowed));
        thrown_ = metart_error_thrown(error);
    }

    metart_error_kind kind() const noexcept { return kind_; }
    // The type and the message of the library's exception, if kind() is METART_EXCEPTION.
    const std::string& exceptionType() const noexcept { return type_; }
    const std::string& exceptionWhat() const noexcept { return what_; }
    // The library's exception, for std::rethrow_exception. It is null for any other failure.
    std::exception_ptr exception() const noexcept { return exception_; }
    // The thrown object, which lasts as long as this error. It is empty if no module describes its type.
    Ref thrown() const;

private:
    static std::string string(metart_text text) { return std::string(text.data, text.size); }
    explicit Error(const metart_error_info& info)
        : Error(info.kind, string(info.message), string(info.exception_type), string(info.exception_what)) {}

    metart_error_kind kind_;
    std::string type_, what_;
    std::exception_ptr exception_;
    metart_arg thrown_{};
};

namespace detail {

// Keeps a library that holds nothing but meta objects from being dropped by --as-needed.
__attribute__((used)) inline void (*const anchor)() = &metart_module_anchor;

METART_INLINE metart_text text(std::string_view view) { return {view.data(), view.size()}; }
inline std::string string(metart_text text) { return std::string(text.data, text.size); }

// Frees the error that it is made from.
inline Error take(metart_error* error) {
    struct Owner {
        metart_error* error;
        ~Owner() { metart_error_free(error); }
    } owner{error};
    return Error(owner.error);
}

[[noreturn]] __attribute__((noinline, cold)) inline void fail(metart_error* error) {
    if (metart_error_is_own(error)) std::rethrow_exception(take(error).exception());
    throw take(error);
}

METART_INLINE void check(metart_error* error) {
    if (!METART_LIKELY(!error)) fail(error);
}

inline void rethrow(const void*, void*, void* const*, void*) { throw; }

// Inside a catch block: throws the library's exception as an Error.
[[noreturn]] __attribute__((noinline, cold)) inline void translate() { fail(metart_catch(rethrow)); }

// Nothing throws it. Its handler marks a call into a library, for the runtime's walk of the stack.
struct MetaGuard {};
#define METART_CATCH(cleanup)                    \
    catch (::metart::detail::MetaGuard&) {       \
        ::metart::detail::translate();           \
    } catch (...) {                              \
        cleanup;                                 \
        ::metart::detail::translate();           \
    }

// Whether a callback may have failed where it could not throw.
METART_INLINE bool mayHaveFailed(const std::size_t* pendingErrors) {
    return !METART_LIKELY(!__atomic_load_n(pendingErrors, __ATOMIC_RELAXED));
}

// After a call that the header has made itself.
METART_INLINE void checkDeferred(const std::size_t* pendingErrors) {
    if (mayHaveFailed(pendingErrors)) check(metart_deferred_error());
}

// The answer of a C function whose last parameter is `out`.
template <class Out, class Function, class... Args>
METART_INLINE Out ask(Function function, Args... args) {
    Out out;
    check(function(args..., &out));
    return out;
}

// The list of a C function whose last parameters are `out` and `count`.
template <class Item, class Raw, class Function, class... Args>
std::vector<Item> askList(Function function, Args... args) {
    Raw few[32];
    std::size_t count = std::size(few);
    check(function(args..., few, &count));
    if (count <= std::size(few)) return std::vector<Item>(few, few + count);
    // Another thread may load a module meanwhile.
    for (;;) {
        const std::size_t capacity = count;
        std::vector<Raw> raw(capacity);
        check(function(args..., raw.data(), &count));
        if (count <= capacity) return std::vector<Item>(raw.data(), raw.data() + count);
    }
}

// The text of a C function whose last parameter is a sink.
template <class Function, class... Args>
std::string askText(Function function, Args... args) {
    std::string out;
    const auto write = [](void* context, metart_text piece) noexcept {
        static_cast<std::string*>(context)->append(piece.data, piece.size);
    };
    check(function(args..., metart_sink{write, &out}));
    return out;
}

template <class T>
inline constexpr const char* scalarName = nullptr;
#define METART_SCALAR(...) \
    __extension__ template <> inline constexpr const char* scalarName<__VA_ARGS__> = #__VA_ARGS__;
METART_SCALAR(void)
METART_SCALAR(bool)
METART_SCALAR(char)
METART_SCALAR(signed char)
METART_SCALAR(unsigned char)
METART_SCALAR(short)
METART_SCALAR(unsigned short)
METART_SCALAR(int)
METART_SCALAR(unsigned int)
METART_SCALAR(long)
METART_SCALAR(unsigned long)
METART_SCALAR(long long)
METART_SCALAR(unsigned long long)
METART_SCALAR(__int128)
METART_SCALAR(unsigned __int128)
#if __SIZEOF_WCHAR_T__ == 2
template <> inline constexpr const char* scalarName<wchar_t> = "char16_t";
#else
METART_SCALAR(wchar_t)
#endif
#ifdef __cpp_char8_t
METART_SCALAR(char8_t)
#endif
METART_SCALAR(char16_t)
METART_SCALAR(char32_t)
METART_SCALAR(float)
METART_SCALAR(double)
#if __LDBL_MANT_DIG__ == __DBL_MANT_DIG__
template <> inline constexpr const char* scalarName<long double> = "double";
#elif __LDBL_MANT_DIG__ == 64 || defined __aarch64__
METART_SCALAR(long double)
#endif
#if __GNUC__ >= 13 && !defined __clang__
__extension__ template <> inline constexpr const char* scalarName<_Float32> = "float";
__extension__ template <> inline constexpr const char* scalarName<_Float64> = "double";
__extension__ template <> inline constexpr const char* scalarName<_Float32x> = "double";
#endif
METART_SCALAR(std::nullptr_t)
#undef METART_SCALAR

template <class T>
inline constexpr bool isNumber = scalarName<T> != nullptr && !std::is_void_v<T> && !std::is_null_pointer_v<T>;

// What typeid(T).name() gives, with no need for T's type information, which a library may not export.
template <class T>
std::string_view mangledName() {
    using Probe = void (*)(T*);
#ifdef __cpp_rtti
    std::string_view name = typeid(Probe).name();
#else
    std::string_view name;
    try {
        throw Probe();
    } catch (...) {
        name = abi::__cxa_current_exception_type()->name();
    }
#endif
    name.remove_prefix(name.find("PFvP") + 4);
    name.remove_suffix(1);
    return name;
}

template <class T>
inline std::atomic<metart_type> knownType{nullptr};

template <class T>
__attribute__((noinline)) metart_type lookUpType();

// The meta object of T, or null while no module describes it.
template <class T>
METART_INLINE metart_type findType() {
    const metart_type known = knownType<std::remove_cv_t<T>>.load(std::memory_order_acquire);
    return METART_LIKELY(known) ? known : lookUpType<std::remove_cv_t<T>>();
}

template <class T>
metart_type lookUpType() {
    metart_type type = nullptr;
    if constexpr (scalarName<T> != nullptr) {
        check(metart_get_type(text(scalarName<T>), &type));
    } else if constexpr (std::is_pointer_v<T>) {
        using Target = std::remove_pointer_t<T>;
        if (metart_type target = findType<Target>()) check(metart_type_pointer(target, std::is_const_v<Target>, &type));
    } else {
        check(metart_find_mangled(text(mangledName<T>()), &type));
    }
    if (type) knownType<T>.store(type, std::memory_order_release);
    return type;
}

// The meta object of T. It is an error if no module describes it.
template <class T>
METART_INLINE metart_type getType() {
    const metart_type type = findType<T>();
    if (!METART_LIKELY(type)) fail(metart_undescribed(text(mangledName<std::remove_cv_t<T>>())));
    return type;
}

}  // namespace detail
}  // namespace metart
