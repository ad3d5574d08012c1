struct MetaCatcher {
    void (*report)(MetaCatcher*, const void* type_info, const char* what);
};

bool meta_guard(const MetaEntry* entry, void* self, void* const* argv, void* result, MetaCatcher* catcher) {
#ifdef __cpp_exceptions
    try {
#endif
        entry->thunk(&entry->target, self, argv, result);
        return true;
#ifdef __cpp_exceptions
    } catch (const ::std::exception& thrown) {
        catcher->report(catcher, ::__cxxabiv1::__cxa_current_exception_type(), thrown.what());
    } catch (const char* thrown) {
        catcher->report(catcher, ::__cxxabiv1::__cxa_current_exception_type(), thrown);
    } catch (...) {
        catcher->report(catcher, ::__cxxabiv1::__cxa_current_exception_type(), nullptr);
    }
    return false;
#endif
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

constexpr struct {
    unsigned version, entry_count;
    const char* blob;
    MetaSize blob_len;
    const void* const* chunks;
    decltype(&meta_guard) guard;
    decltype(&meta_allocate) allocate;
    decltype(&meta_deallocate) deallocate;
} meta_descriptor = {
    @VERSION@, @ENTRY_COUNT@, meta_blob, sizeof meta_blob - 1, meta_chunks,
    meta_guard, meta_allocate, meta_deallocate,
};

// Never called. The runtime finds the descriptor by this note, which linkers keep.
__attribute__((used)) void meta_note() {
    __asm__(".pushsection .note.@NOTE_NAME@, \"a\", %%note\n"
            ".balign 4\n"
            ".long @NOTE_NAME_SIZE@, 4, @NOTE_TYPE@\n"
            ".asciz \"@NOTE_NAME@\"\n"
            ".balign 4\n"
            ".long %c0 - .\n"
            ".popsection"
            :
            : "i"(&meta_descriptor));
}
