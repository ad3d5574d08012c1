struct MetaProtocols {
    static constexpr bool is_testable(const void*, long) { return false; }
    template <class T> static constexpr auto is_testable(T* it, int) -> decltype(static_cast<bool>(*it)) { return true; }
    static constexpr bool is_hashable(const void*, long) { return false; }
#if defined _FUNCTIONAL_HASH_H || defined _LIBCPP___FUNCTIONAL_HASH_H
    template <class T> static constexpr auto is_hashable(T* it, int) -> decltype(bool(::std::hash<T>()(*it))) { return true; }
#endif
};
