// The members that the runtime's `abi::ArrayLayout` has.
struct MetaArray {
    struct Extents {
        MetaSize rank;
        long values[32];

        void add(long value) { if (rank++ < sizeof values / sizeof *values) values[rank - 1] = value; }
        ::std::vector<long> list() const { return ::std::vector<long>(values, values + rank); }
    };
    void* data;
    MetaSize element_index;
    Extents shape, strides;

    // From several numbers, or from one range of them.
    template <class... N> static auto extents(const N&... numbers) -> decltype((void)::std::initializer_list<long>{static_cast<long>(numbers)...}, Extents()) {
        Extents all{};
        for (long number : ::std::initializer_list<long>{long(numbers)...}) all.add(number);
        return all;
    }
    template <class R> static auto extents(const R& range) -> decltype((void)range.begin(), Extents()) {
        Extents all{};
        for (auto number : range) all.add(long(number));
        return all;
    }
};
