#if !defined __linux__ || !defined __LP64__ || !(defined __x86_64__ || defined __AARCH64EL__)
#error "metart supports 64-bit Linux on x86-64 and little-endian AArch64"
#endif

// This file compiles parts of the library that perhaps no program has, and the user cannot fix their warnings.
#ifdef __clang__
#pragma clang diagnostic ignored "-Weverything"
#define METART_ERASED __attribute__((no_sanitize("function", "vptr", "cfi")))
#else
#define METART_PRAGMA(text) _Pragma(#text)
#define METART_QUIET(warning) METART_PRAGMA(GCC diagnostic ignored warning)
METART_QUIET("-Wpragmas") METART_QUIET("-Waddress") METART_QUIET("-Waddress-of-packed-member")
METART_QUIET("-Walloc-size-larger-than=") METART_QUIET("-Warray-bounds")
METART_QUIET("-Wattributes") METART_QUIET("-Wcast-align") METART_QUIET("-Wcast-function-type")
METART_QUIET("-Wcast-qual") METART_QUIET("-Wcatch-value=") METART_QUIET("-Wchar-subscripts")
METART_QUIET("-Wclass-memaccess") METART_QUIET("-Wconversion") METART_QUIET("-Wctor-dtor-privacy")
METART_QUIET("-Wdangling-pointer=") METART_QUIET("-Wdelete-non-virtual-dtor")
METART_QUIET("-Wdeprecated") METART_QUIET("-Wdeprecated-copy")
METART_QUIET("-Wdeprecated-copy-dtor") METART_QUIET("-Wdeprecated-declarations")
METART_QUIET("-Weffc++") METART_QUIET("-Wempty-body") METART_QUIET("-Wextra")
METART_QUIET("-Wfree-nonheap-object") METART_QUIET("-Wignored-attributes")
METART_QUIET("-Wignored-qualifiers") METART_QUIET("-Wimplicit-fallthrough=")
METART_QUIET("-Winaccessible-base") METART_QUIET("-Winit-list-lifetime")
METART_QUIET("-Winvalid-offsetof") METART_QUIET("-Wmaybe-uninitialized")
METART_QUIET("-Wmisleading-indentation") METART_QUIET("-Wmismatched-new-delete")
METART_QUIET("-Wmissing-declarations") METART_QUIET("-Wmissing-field-initializers")
METART_QUIET("-Wnoexcept-type") METART_QUIET("-Wnon-template-friend")
METART_QUIET("-Wnon-virtual-dtor") METART_QUIET("-Wnonnull") METART_QUIET("-Wold-style-cast")
METART_QUIET("-Woverloaded-virtual") METART_QUIET("-Wparentheses") METART_QUIET("-Wpedantic")
METART_QUIET("-Wpessimizing-move") METART_QUIET("-Wpsabi") METART_QUIET("-Wredundant-move")
METART_QUIET("-Wreorder") METART_QUIET("-Wrestrict") METART_QUIET("-Wreturn-local-addr")
METART_QUIET("-Wreturn-type") METART_QUIET("-Wshadow") METART_QUIET("-Wsign-compare")
METART_QUIET("-Wstrict-aliasing") METART_QUIET("-Wstringop-overflow")
METART_QUIET("-Wstringop-overread") METART_QUIET("-Wsubobject-linkage") METART_QUIET("-Wswitch")
METART_QUIET("-Wtype-limits") METART_QUIET("-Wuninitialized") METART_QUIET("-Wunknown-pragmas")
METART_QUIET("-Wunused-but-set-parameter") METART_QUIET("-Wunused-but-set-variable")
METART_QUIET("-Wunused-const-variable") METART_QUIET("-Wunused-function")
METART_QUIET("-Wunused-local-typedefs") METART_QUIET("-Wunused-parameter")
METART_QUIET("-Wunused-result") METART_QUIET("-Wunused-value") METART_QUIET("-Wunused-variable")
METART_QUIET("-Wuse-after-free") METART_QUIET("-Wuseless-cast")
METART_QUIET("-Wvirtual-move-assign") METART_QUIET("-Wvolatile")
#define METART_ERASED __attribute__((no_sanitize("vptr")))
#endif

// For thunks that only pass a call on. The library's own code is optimised as the flags say.
#if !defined __clang__ && __GNUC__ >= 12 && defined __OPTIMIZE__
#define METART_PLAIN METART_ERASED __attribute__((optimize("O1")))
#else
#define METART_PLAIN METART_ERASED
#endif

