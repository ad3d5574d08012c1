struct MetaLoop {
    template <class T> static T& lvalue();
    template <class T> static T decayed(T);
    template <class T> struct Store {
        template <class I> static void element(I& at, void* result) { ::new (result) T(*at); }
    };
    template <class T> struct Store<T&> {
        template <class I> static void element(I& at, void* result) {
            auto&& value = *at;
            *(void**)result = (void*)__builtin_addressof(value);
        }
    };
    template <class T> struct Store<T&&> : Store<T&> {};

    template <class I, class S> struct State {
        I at;
        S last;
        bool has_begun;
        static void step(void* self, void* const* argv, void* result) {
            State* loop = (State*)self;
            if (!result) return delete loop;
            if (loop->has_begun) (void)++loop->at;
            loop->has_begun = true;
            if (!(loop->at != loop->last)) return;
            Store<decltype(*loop->at)>::element(loop->at, result);
            *(bool*)argv[0] = true;
        }
        static void store_result(State* loop, void* result) {
            ((void**)result)[0] = loop;
            ((MetaSize*)result)[1] = sizeof(State);
        }
    };
    template <class I, class S> static auto element(int) -> decltype((void)++lvalue<I>(), (void)!(lvalue<I>() != lvalue<S>()), MetaBox<decltype(*lvalue<I>())>());
    template <class I, class S> static MetaBox<void> element(long);
    template <class I, class S> struct Types {
        using First = I;
        using Last = S;
        using Element = typename decltype(element<I, S>(0))::Type;
        using Loop = State<I, S>;
    };

    // As in a range-for, the members come first.
    template <class R> static auto first(R& range, int) -> decltype((void)range.end(), decayed(range.begin())) { return range.begin(); }
    template <class R> static auto last(R& range, int) -> decltype((void)range.begin(), decayed(range.end())) { return range.end(); }
    template <class R> static auto first(R& range, long) -> decltype(decayed(begin(range))) { return begin(range); }
    template <class R> static auto last(R& range, long) -> decltype(decayed(end(range))) { return end(range); }
    template <class R> static int first(R&, ...);
    template <class R> static int last(R&, ...);

    template <class R> struct MetaOver : Types<decltype(first(lvalue<R>(), 0)), decltype(last(lvalue<R>(), 0))> {
        static void open(void* self, void* const*, void* result) {
            using Loop = typename MetaOver::Loop;
            Loop::store_result(new Loop{first(*(R*)self, 0), last(*(R*)self, 0), false}, result);
        }
    };
    template <class I> struct MetaBetween : Types<I, I> {
        static void open(void*, void* const* argv, void* result) {
            State<I, I>::store_result(new State<I, I>{*(const I*)argv[0], *(const I*)argv[1], false}, result);
        }
    };
};
