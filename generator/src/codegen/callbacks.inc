// Code of another language, which returns a failure for `meta_throw` or else null.
struct MetaCallback {
    void* (*run)(const MetaCallback*, void* const* argv, void* result);
    void (*count)(const MetaCallback*, int change);
};

// The runtime's frame, which calls an entry function, has the callback just below its frame pointer.
#define METART_CALLBACK ((const MetaCallback* const* const*)__builtin_frame_address(0))[0][-1]

// Room for a callback's result, which is destroyed once it has been moved out.
template <class T> struct MetaResult {
    union { T value; };
    bool is_made = false;
    MetaResult() {}
    ~MetaResult() { if (is_made) value.~T(); }
};

// The base of what a std::function holds.
struct MetaFunctor {
    const MetaCallback* callback;
    METART_ERASED explicit MetaFunctor(const void* given) : callback((const MetaCallback*)given) { callback->count(callback, 1); }
    MetaFunctor(const MetaFunctor& other) : MetaFunctor(other.callback) {}
    METART_ERASED ~MetaFunctor() { callback->count(callback, -1); }
};
