using MetaSize = decltype(sizeof 0);
using MetaThunk = void (*)(const void* target, void* self, void* const* argv, void* result);
struct MetaWords { MetaSize word[2]; };
struct MetaEntry { MetaThunk thunk; MetaWords target; };

// Stands for every class: methods that differ only in their pointers share one thunk.
struct MetaAny;

// For a function that hands the address of a local variable to the runtime, as a place on the stack.
#define METART_ENTRY METART_ERASED __attribute__((no_sanitize("address")))

// A callback's error, on its way through the library.
struct MetaFailure {
    void (*release)(MetaFailure*);
    const char* what;
    void* exception;
    void (*rethrow)(void*);
};
struct MetaCallbackError : ::std::exception {
    MetaFailure* failure;
    explicit MetaCallbackError(void* given) : failure(static_cast<MetaFailure*>(given)) {}
    MetaCallbackError(MetaCallbackError&& other) noexcept : failure(other.failure) { other.failure = nullptr; }
    METART_ERASED ~MetaCallbackError() override { if (failure) failure->release(failure); }
    const char* what() const noexcept override { return failure->what; }
};
[[noreturn]] METART_ERASED __attribute__((noinline, cold, unused)) void meta_throw(void* failure) {
#ifdef __cpp_exceptions
    MetaCallbackError error(failure);
    if (error.failure->rethrow) error.failure->rethrow(error.failure->exception);
    throw static_cast<MetaCallbackError&&>(error);
#else
    __builtin_trap();
#endif
}

// Reaches private members: access is not checked in the arguments of an explicit instantiation, and
// the friend function that it defines returns them.
template <class Tag, class Pointer> struct MetaValueKey {
    friend constexpr Pointer exposed(MetaValueKey);
};
template <class Tag, class Pointer, Pointer pointer> struct MetaExposeValue {
    friend constexpr Pointer exposed(MetaValueKey<Tag, Pointer>) { return pointer; }
};
template <class T> struct MetaBox { using Type = T; };
template <class Tag> struct MetaTypeKey { friend auto exposed(MetaTypeKey); };
template <class Tag, class T> struct MetaExposeType {
    friend auto exposed(MetaTypeKey<Tag>) { return MetaBox<T>(); }
};

// A type without its pointers, references, arrays and qualifiers.
template <class T> struct MetaCore : MetaBox<T> {};
template <class T> struct MetaCore<const T> : MetaCore<T> {};
template <class T> struct MetaCore<T*> : MetaCore<T> {};
template <class T> struct MetaCore<T&> : MetaCore<T> {};
template <class T, MetaSize n> struct MetaCore<T[n]> : MetaCore<T> {};
template <class T, MetaSize n> struct MetaCore<const T[n]> : MetaCore<T> {};

#define METART_STALE ": the header or the compiler's flags have changed; run metagen again"
template <class T, int line, bool agrees> struct MetaField {
    static_assert(agrees, "a field has moved or has another type" METART_STALE);
};
#define METART_FIELD(T, name, offset, ...) /* if this fails, run metagen again */ template struct MetaField<T, __LINE__, __builtin_offsetof(T, name) == offset && __is_same(decltype(T::name), __VA_ARGS__)>

