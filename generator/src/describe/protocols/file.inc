#include <istream>
#include <ostream>
// Its friend is as good a match as any conversion, so that only an operator for the class itself is
// chosen. Declared in this namespace instead, it would hide the library's global operators.
struct MetaAnything { template <class T> MetaAnything(const T&); };
struct MetaProbe : ::std::ostream { friend void operator<<(::std::ostream&, MetaAnything) = delete; };
// A stream buffer whose bytes go through the runtime. The requests are those of `model::Request`.
struct MetaFile : ::std::streambuf {
    enum Request { writing, flushing, reading, unreading, seeking };
    long (*transfer)(void*, int, const char*, long);
    void* context;
    char ahead[4096];
    explicit MetaFile(void* const* argv) : transfer((decltype(transfer))argv[0]), context(argv[1]) {}
    MetaFile(const MetaFile&) = delete;
    ::std::streamsize xsputn(const char* data, ::std::streamsize size) override { return transfer(context, writing, data, size) < 0 ? 0 : size; }
    int_type overflow(int_type code) override {
        char byte = char(code);
        return code < 0 || xsputn(&byte, 1) == 1 ? traits_type::not_eof(code) : -1;
    }
    int_type underflow() override {
        // The last few bytes stay, so that they can be put back.
        long kept = gptr() - eback() < 16 ? gptr() - eback() : 16;
        if (kept) __builtin_memmove(ahead, gptr() - kept, MetaSize(kept));
        long count = transfer(context, reading, ahead + kept, long(sizeof ahead) - kept);
        setg(ahead, ahead + kept, ahead + kept + (count > 0 ? count : 0));
        return count > 0 ? traits_type::to_int_type(*gptr()) : -1;
    }
    void unread_buffer() {
        if (gptr() != egptr()) transfer(context, unreading, gptr(), egptr() - gptr());
        setg(ahead, ahead, ahead);
    }
    int sync() override { return transfer(context, flushing, nullptr, 0) < 0 ? -1 : 0; }
    pos_type seekoff(off_type offset, ::std::ios_base::seekdir from, ::std::ios_base::openmode) override {
        unread_buffer();
        return transfer(context, seeking + (from == ::std::ios_base::cur) + 2 * (from == ::std::ios_base::end), nullptr, offset);
    }
    pos_type seekpos(pos_type at, ::std::ios_base::openmode mode) override { return seekoff(at, ::std::ios_base::beg, mode); }

    template <class S> struct Over;
    template <class S> static void open(void*, void* const* argv, void* result) { *(S**)result = new Over<S>(argv); }
    template <class S> static void settle(void* self, void* const*, void* result) {
        Over<S>* stream = static_cast<Over<S>*>((S*)self);
        if (result) stream->file.unread_buffer(); else delete stream;
    }
    static constexpr bool is_printable(const void*, long) { return false; }
    template <class T> static constexpr auto is_printable(T* it, int) -> decltype((void)operator<<(*(MetaProbe*)it, *it), true) { return true; }
    template <class T> static void print(void* const* argv, T& object) {
        MetaFile file(argv);
        ::std::ostream stream(&file);
        operator<<(stream, object);
    }
};
template <class S> struct MetaFile::Over : S {
    MetaFile file;
    explicit Over(void* const* argv) : S(nullptr), file(argv) { this->rdbuf(&file); }
};
