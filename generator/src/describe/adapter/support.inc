// The members that the runtime's `abi::Listing` has.
struct MetaListing {
    const void* first;
    MetaSize count;
    MetaSize copied;
    bool has_failed;
    void (*flush)(MetaListing*);
    void* (*allocate)(MetaListing*, MetaSize);

    template <class E> void add(const void* element) {
        if (element != (const E*)first + count) {
            if (count) flush(this);
            first = element;
            count = 0;
        }
        ++count;
    }
};

// What an adapter does where its table has no key: it tries the standard library's spellings in turn.
// The overload with the highest rank that compiles is chosen.
struct MetaAdapter {
    template <int n, bool = (n > 0)> struct Rank : Rank<n - 1> {};
    template <int n> struct Rank<n, false> {};
    using Best = Rank<5>;
    template <class T> using Plain = typename ::std::decay<T>::type;
    template <class T> static T& mutate(const T& it) { return const_cast<T&>(it); }

#define METART_TRY(...) -> decltype(__VA_ARGS__) { return __VA_ARGS__; }
    template <class C> struct Position {
        C* container;
        MetaSize index;
        decltype(auto) operator*() const { return (*container)[index]; }
        void operator++() { ++index; }
        bool operator!=(const Position& other) const { return index != other.index; }
    };
    template <class C> static auto begin(const C& c, Rank<3>) METART_TRY(c.begin())
    template <class C> static auto end(const C& c, Rank<3>) METART_TRY(c.end())
    template <class C> static auto begin(const C& c, Rank<2>) METART_TRY(mutate(c).begin())
    template <class C> static auto end(const C& c, Rank<2>) METART_TRY(mutate(c).end())
    template <class C> static auto begin(const C& c, Rank<1>) METART_TRY(((void)sizeof(c[0]), Position<const C>{&c, 0}))
    template <class C> static auto end(const C& c, Rank<1>) METART_TRY(((void)sizeof(c[0]), Position<const C>{&c, MetaSize(c.size())}))
    template <class C> static auto begin(const C& c, Rank<0>) { return c.begin(); }
    template <class C> static auto end(const C& c, Rank<0>) { return c.end(); }

    template <class C> static auto characters(const C& c, Rank<2>) METART_TRY(c.data() + 0)
    template <class C> static auto characters(const C& c, Rank<1>) METART_TRY(c.c_str() + 0)
    template <class C> static auto characters(const C& c, Rank<0>) { return begin(c, Best()); }
    template <class C> static auto characters_end(const C& c, Rank<3>) METART_TRY(c.data() + c.size())
    template <class C> static auto characters_end(const C& c, Rank<2>) METART_TRY(c.c_str() + c.size())
    template <class C> static auto characters_end(const C& c, Rank<1>) METART_TRY(c.c_str() + c.length())
    template <class C> static auto characters_end(const C& c, Rank<0>) { return end(c, Best()); }

    template <class C> static auto reserve(C& c, MetaSize n, Rank<1>) METART_TRY((void)c.reserve(n))
    template <class C> static void reserve(C&, MetaSize, Rank<0>) {}

    template <class C, class V> static auto append(C& c, V& v, Rank<3>) METART_TRY((void)c.push_back(::std::move(v)))
    template <class C, class V> static auto append(C& c, V& v, Rank<2>) METART_TRY((void)c.emplace_back(::std::move(v)))
    template <class C, class V> static auto append(C& c, V& v, Rank<1>) METART_TRY((void)c.insert(c.end(), ::std::move(v)))
    template <class C, class V> static void append(C& c, V& v, Rank<0>) { c.push_back(::std::move(v)); }

    template <class C, class V> static auto insert(C& c, V& v, Rank<2>) METART_TRY((void)c.insert(c.end(), ::std::move(v)))
    template <class C, class V> static auto insert(C& c, V& v, Rank<1>) METART_TRY((void)c.emplace(::std::move(v)))
    template <class C, class V> static void insert(C& c, V& v, Rank<0>) { c.insert(::std::move(v)); }

    template <class C, class K, class V> static auto put(C& c, K& k, V& v, Rank<4>) METART_TRY((void)c.emplace_hint(c.end(), ::std::move(k), ::std::move(v)))
    template <class C, class K, class V> static auto put(C& c, K& k, V& v, Rank<3>) METART_TRY((void)c.emplace(::std::move(k), ::std::move(v)))
    template <class C, class K, class V> static auto put(C& c, K& k, V& v, Rank<2>) METART_TRY((void)c.insert(::std::pair<K, V>(::std::move(k), ::std::move(v))))
    template <class C, class K, class V> static auto put(C& c, K& k, V& v, Rank<1>) METART_TRY((void)c.insert_or_assign(::std::move(k), ::std::move(v)))
    template <class C, class K, class V> static void put(C& c, K& k, V& v, Rank<0>) { c[::std::move(k)] = ::std::move(v); }

    template <class C, class E> static auto assign(C& c, const E* first, MetaSize n, Rank<3>) METART_TRY((void)c.assign(first, n))
    template <class C, class E> static auto assign(C& c, const E* first, MetaSize n, Rank<2>) METART_TRY((void)c.append(first, n))
    template <class C, class E> static auto assign(C& c, const E* first, MetaSize n, Rank<1>) METART_TRY((void)(c = C(first, n)))
    template <class C, class E> static void assign(C& c, const E* first, MetaSize n, Rank<0>) {
        reserve(c, n, Best());
        for (MetaSize i = 0; i < n; ++i) c.push_back(first[i]);
    }

    template <class C, class V> static auto emplace(C& c, V& v, Rank<1>) METART_TRY((void)c.emplace(::std::move(v)))
    template <class C, class V> static void emplace(C& c, V& v, Rank<0>) { c = ::std::move(v); }
    template <class C> static auto has_value(const C& c, Rank<1>) METART_TRY(bool(c.has_value()))
    template <class C> static bool has_value(const C& c, Rank<0>) { return static_cast<bool>(c); }
    template <class C> static auto value(const C& c, Rank<1>) METART_TRY(*c)
    template <class C> static decltype(auto) value(const C& c, Rank<0>) { return c.value(); }
    template <class C> static auto get(const C& c, Rank<1>) METART_TRY(c.get())
    template <class C> static auto get(const C& c, Rank<0>) { return c.operator->(); }
    template <class C> static auto use_count(const C& c, Rank<1>) METART_TRY(MetaSize(c.use_count()))
    template <class C> static MetaSize use_count(const C&, Rank<0>) { return 0; }

    template <class C, class K> static auto find(const C& c, const K& k, Rank<1>) -> Plain<decltype(true ? c.equal_range(k).first : c.end())> {
        auto range = c.equal_range(k);
        return range.first != range.second ? range.first : c.end();
    }
    template <class C, class K> static auto find(const C& c, const K& k, Rank<0>) { return c.find(k); }

    template <class C> static auto functors(const C& c, Rank<1>) METART_TRY(c.key_comp())
    template <class C> static auto functors(const C& c, Rank<0>) { return ::std::make_pair(c.hash_function(), c.key_eq()); }
#undef METART_TRY

    // A proxy, such as a reference to a bit, stands for the container's `value_type`.
    template <class C, class R, class = typename ::std::enable_if<!::std::is_lvalue_reference<R>::value>::type>
    static MetaBox<Plain<typename C::value_type>> element(Rank<1>);
    template <class C, class R> static MetaBox<typename ::std::remove_cv<typename ::std::remove_reference<R>::type>::type> element(Rank<0>);

    template <class C> static constexpr bool is_hashed(typename C::hasher*) { return true; }
    template <class C> static constexpr bool is_hashed(...) { return false; }
    template <class C> static constexpr auto has_plain_order(Rank<2>) -> decltype((void)sizeof(typename C::key_compare), true) { return ::std::is_empty<typename C::key_compare>::value; }
    template <class C> static constexpr auto has_plain_order(Rank<1>) -> decltype((void)sizeof(typename C::key_equal), true) { return ::std::is_empty<typename C::hasher>::value && ::std::is_empty<typename C::key_equal>::value; }
    template <class C> static constexpr bool has_plain_order(Rank<0>) { return true; }
    // An `allocator_type` that cannot allocate is only inline storage.
    template <class C, class A = typename C::allocator_type> static constexpr auto has_plain_allocator(Rank<1>) -> decltype((void)::std::declval<A&>().allocate(1), true) { return ::std::is_empty<A>::value; }
    template <class C> static constexpr bool has_plain_allocator(Rank<0>) { return true; }

    // Destroys an object unless its construction is completed.
    template <class C> struct Guard {
        C* object;
        ~Guard() { if (object) object->~C(); }
    };

    template <class I, class S> static MetaSize distance(I it, const S& last) {
        MetaSize count = 0;
        for (; it != last; ++it) ++count;
        return count;
    }
    template <class I> static MetaSize distance(I* it, I* const& last) { return MetaSize(last - it); }
    // Counting the nodes of a large container would take as long as making them.
    template <class C, class I, class S> static auto size(const C& c, MetaSize expected, I it, const S& last, Rank<1>) -> decltype(MetaSize(c.size())) {
        return MetaSize(c.size()) == expected ? expected : distance(it, last);
    }
    template <class C, class I, class S> static MetaSize size(const C&, MetaSize, I it, const S& last, Rank<0>) { return distance(it, last); }

    template <class E, class R> using IsPlaceOf = ::std::integral_constant<bool,
        ::std::is_lvalue_reference<R>::value && ::std::is_same<const volatile E, const volatile typename ::std::remove_reference<R>::type>::value>;

    template <class E, class I, class S, class Make> static void copy(MetaListing& out, I it, const S& last, Make make) {
        E* room = (E*)out.allocate(&out, distance(it, last));
        for (; room && it != last; ++it, ++out.copied) make(room + out.copied, it);
    }

    // Elements that have an address are listed where they lie, and any others are copied.
    template <class E, class I, class S, class Value> static void list(MetaListing& out, I it, const S& last, Value value, ::std::true_type) {
        for (; it != last; ++it) {
            const void* element = (const void*)__builtin_addressof(value(it));
            // An iterator may hand out a value that it keeps inside itself.
            out.has_failed |= MetaSize(element) - MetaSize(__builtin_addressof(it)) < sizeof it;
            out.add<E>(element);
        }
    }
    template <class E, class I, class S, class Value> static void list(MetaListing& out, I it, const S& last, Value value, ::std::false_type) {
        copy<E>(out, it, last, [&](void* room, I& at) { ::new (room) E(value(at)); });
    }
    template <class E, class I, class S, class Value> static void list(MetaListing& out, I it, const S& last, Value value) {
        list<E>(out, it, last, value, IsPlaceOf<E, decltype(value(it))>());
    }
    struct Dereference {
        template <class I> decltype(auto) operator()(I& it) const { return *it; }
    };
    template <class E> static void list(MetaListing& out, const E* first, const E* const& last, Dereference) {
        out.first = first;
        out.count = MetaSize(last - first);
    }

    // The entries of a map are listed where they lie if they are laid out as the pair `E` is.
    template <class E, class I, class S, class Key, class Value> static bool list_pairs(MetaListing& out, I it, const S& last, Key key, Value value, ::std::true_type) {
        for (; it != last; ++it) {
            const E* pair = (const E*)__builtin_addressof(key(it));
            if (__builtin_addressof(pair->second) != __builtin_addressof(value(it))) return false;
            out.add<E>(pair);
        }
        return true;
    }
    template <class E, class I, class S, class Key, class Value> static bool list_pairs(MetaListing&, I, const S&, Key, Value, ::std::false_type) { return false; }
    template <class E, class I, class S, class Key, class Value> static void copy_pairs(MetaListing& out, I it, const S& last, Key key, Value value, ::std::true_type) {
        copy<E>(out, it, last, [&](void* room, I& at) { ::new (room) E(key(at), value(at)); });
    }
    template <class E, class I, class S, class Key, class Value> static void copy_pairs(MetaListing& out, I, const S&, Key, Value, ::std::false_type) { out.has_failed = true; }
    template <class E, bool may_copy, class I, class S, class Key, class Value> static void list_map(MetaListing& out, I it, const S& last, Key key, Value value) {
        constexpr bool have_places = IsPlaceOf<typename E::first_type, decltype(key(it))>::value && IsPlaceOf<typename E::second_type, decltype(value(it))>::value;
        constexpr bool copies = (may_copy || !have_places || ::std::is_trivially_copy_constructible<E>::value) && ::std::is_copy_constructible<E>::value;
        if (!list_pairs<E>(out, it, last, key, value, ::std::integral_constant<bool, have_places>())) copy_pairs<E>(out, it, last, key, value, ::std::integral_constant<bool, copies>());
    }

    // The entry that begins with `key`, or `abi::NO_PAIR`.
    template <class E, class V> static const void* pair_at(const void* key, const V& value) {
        return (const void*)__builtin_addressof(((const E*)key)->second) == (const void*)__builtin_addressof(value) ? key : (const void*)1;
    }

    // The halves of an entry, which are copied if it is a temporary that holds them.
    template <class P> static auto& first(P& entry) { return entry.first; }
    template <class P> static auto& second(P& entry) { return entry.second; }
    template <class P> static auto first(const P&& entry) -> decltype(entry.first) { return entry.first; }
    template <class P> static auto second(const P&& entry) -> decltype(entry.second) { return entry.second; }
};
