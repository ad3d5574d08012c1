struct MetaCatcher {
    void (*report)(MetaCatcher*, const void* descriptor, const void* type_info, void* exception, const char* what);
    void (*suspend)(MetaCatcher*, void* unwind_exception);
};

extern "C" void* meta_exception_globals() noexcept __asm__("__cxa_get_globals");

// Pops a foreign exception, such as a thread's cancellation, off the stack of caught exceptions, since
// leaving its handler would abort. Returns its _Unwind_Exception, which is the last 32 bytes of the
// runtime's header. A throw of our own measures that header.
__attribute__((noinline, cold)) void* meta_uncatch() {
#ifdef __cpp_exceptions
    char* volatile* caught = static_cast<char**>(meta_exception_globals());
    char* header = *caught;
    if (!header || ::std::current_exception()) return nullptr;
    *caught = nullptr;
    try {
        throw 0;
    } catch (int& probe) {
        return header + (reinterpret_cast<char*>(&probe) - *caught) - 32;
    }
#endif
    return nullptr;
}

#ifdef __cpp_exceptions
// The runtime keeps a std::exception_ptr as its one word.
union MetaHeld {
    void* word;
    ::std::exception_ptr pointer;
    explicit MetaHeld(void* held) : pointer() { __builtin_memcpy(static_cast<void*>(&pointer), &held, sizeof held); }
    MetaHeld() : pointer(::std::current_exception()) {}
    ~MetaHeld() {}
};
static_assert(sizeof(MetaHeld) == sizeof(void*), "");

void meta_release(void* exception) { MetaHeld(exception).pointer.~exception_ptr(); }
void meta_rethrow(void* exception) {
    const MetaHeld borrowed(exception);
    ::std::rethrow_exception(borrowed.pointer);
}

// Nothing throws it. Its handler marks the guard for a walk of the stack.
struct MetaGuard {};
void meta_report(MetaCatcher* catcher, const char* what);

#define METART_GUARDED(catcher, statement) \
    try { \
        statement; \
    } catch (MetaGuard&) { \
        meta_report(catcher, nullptr); \
    } catch (const ::std::exception& thrown) { \
        meta_report(catcher, thrown.what()); \
    } catch (const char* thrown) { \
        meta_report(catcher, thrown); \
    } catch (...) { \
        if (void* foreign = meta_uncatch()) (catcher)->suspend(catcher, foreign); \
        else meta_report(catcher, nullptr); \
    }
#else
#define METART_GUARDED(catcher, statement) statement;
constexpr void (*meta_release)(void*) = nullptr, (*meta_rethrow)(void*) = nullptr;
#endif

// The catcher is the runtime's, which control flow integrity knows nothing of.
METART_ERASED bool meta_guard(const MetaEntry* entry, void* self, void* const* argv, void* result, MetaCatcher* catcher) {
    METART_GUARDED(catcher, entry->thunk(&entry->target, self, argv, result); return true)
    return false;
}

struct MetaRegisterCall {
    void (*function)();
    void* result;
    MetaCatcher catcher;
};

// The three ways in which a result is returned. The copy constructor makes it one in memory.
struct MetaIntegers { long word[2]; };
#ifdef __aarch64__
struct MetaFloats { double first, second, third, fourth; };
#else
struct MetaFloats { double first, second; };
#endif
struct MetaInMemory {
    MetaInMemory(const MetaInMemory&) {}
    char first;
};

#define METART_REGISTERS long a, long b, long c, long d, long e, double s, double t, double u, double v, double w, double x, double y, double z
#define METART_PASS_ON(Result) ((Result (*)(METART_REGISTERS))call->function)(a, b, c, d, e, s, t, u, v, w, x, y, z)

// One of these guards any function whose arguments all lie in registers, so it needs no thunk.
template <class Result> METART_ERASED Result meta_guard_registers(MetaRegisterCall* call, METART_REGISTERS) {
    METART_GUARDED(&call->catcher, return METART_PASS_ON(Result))
    return Result();
}

METART_ERASED void meta_guard_memory(MetaRegisterCall* call, METART_REGISTERS) {
    METART_GUARDED(&call->catcher, ::new (call->result) MetaInMemory(METART_PASS_ON(MetaInMemory)))
}

void* meta_allocate(MetaSize size, MetaSize align, bool is_array) {
#ifdef __cpp_exceptions
    try {
#endif
#ifdef __cpp_aligned_new
        if (align > __STDCPP_DEFAULT_NEW_ALIGNMENT__) {
            auto aligned = ::std::align_val_t(align);
            return is_array ? ::operator new[](size, aligned) : ::operator new(size, aligned);
        }
#endif
        return is_array ? ::operator new[](size) : ::operator new(size);
#ifdef __cpp_exceptions
    } catch (...) {
        return nullptr;
    }
#endif
}

void meta_deallocate(void* memory, MetaSize align, bool is_array) {
#ifdef __cpp_aligned_new
    if (align > __STDCPP_DEFAULT_NEW_ALIGNMENT__) {
        auto aligned = ::std::align_val_t(align);
        if (is_array) return ::operator delete[](memory, aligned);
        return ::operator delete(memory, aligned);
    }
#endif
    // Not `?:`, of which Clang 22 runs both sides here.
    if (is_array) return ::operator delete[](memory);
    ::operator delete(memory);
}

// Not const, so that it lies among the data where the runtime looks for it.
__attribute__((used, section("@DESCRIPTOR_SECTION@"))) struct {
    MetaSize mark;
    const void* address;
    unsigned version, entry_count;
    const char* blob;
    MetaSize blob_len;
    const void* const* chunks;
    decltype(&meta_guard) guard;
    decltype(&meta_uncatch) uncatch;
    void (*release)(void*), (*rethrow)(void*);
    decltype(&meta_allocate) allocate;
    decltype(&meta_deallocate) deallocate;
    decltype(&meta_guard_registers<MetaIntegers>) guard_integers;
    decltype(&meta_guard_registers<MetaFloats>) guard_floats;
    decltype(&meta_guard_memory) guard_memory;
} meta_descriptor = {
    @MARK@u, &meta_descriptor, @VERSION@, @ENTRY_COUNT@, meta_blob, sizeof meta_blob - 1, meta_chunks,
    meta_guard, meta_uncatch, meta_release, meta_rethrow, meta_allocate, meta_deallocate,
    meta_guard_registers<MetaIntegers>, meta_guard_registers<MetaFloats>, meta_guard_memory,
};

#ifdef __cpp_exceptions
METART_ERASED __attribute__((noinline, cold)) void meta_report(MetaCatcher* catcher, const char* what) {
    catcher->report(catcher, &meta_descriptor, ::__cxxabiv1::__cxa_current_exception_type(), MetaHeld().word, what);
}
#endif

// The note tells the runtime to look. Linkers keep a constructor, and with it the descriptor.
__attribute__((constructor)) void meta_note() {
    __asm__ __volatile__(".pushsection .note.@NOTE_NAME@, \"a\", %%note\n"
                         ".balign 4\n"
                         ".long @NOTE_NAME_SIZE@, 0, @VERSION@\n"
                         ".asciz \"@NOTE_NAME@\"\n"
                         ".balign 4\n"
                         ".popsection"
                         :
                         : "r"(&meta_descriptor));
}
