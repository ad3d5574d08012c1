// ObjectStream: saves and loads whole object graphs. C++17. Failures throw metart::Error.
//
// A graph comes back right, or the write is refused. Where a root is wanted, give an object, a raw
// pointer or a std::unique_ptr to one, or a metart::Ref or Object. A std::shared_ptr is itself a root.
#pragma once

#include "metart.h"
#include "metart/push_macros.inc"

#include <algorithm>
#include <cerrno>
#include <exception>
#include <filesystem>
#include <istream>
#include <memory>
#include <ostream>

namespace ustream {

enum class Compression { none, lz4 };

// A path at which two graphs differ. A side that has nothing there is empty.
struct Difference {
    std::string path, left, right;
};

namespace detail {

using metart::detail::ask;
using metart::detail::check;
using metart::detail::getType;
using metart::detail::text;

template <class T>
inline constexpr bool isHandle = std::is_base_of_v<metart::Handle, T>;

// The object that a root of type T stands for.
template <class T>
struct Pointee {
    using type = T;
    static constexpr bool isPointer = false;
};
template <class T>
struct Pointee<T*> {
    using type = std::remove_cv_t<T>;
    static constexpr bool isPointer = true;
};
template <class T>
struct Pointee<std::unique_ptr<T>> : Pointee<T*> {};

// A bare string could as well be a stream's bytes, so only a real path names a file.
template <class T>
using IfPath = std::enable_if_t<std::is_same_v<T, std::filesystem::path>, int>;

template <class T>
METART_INLINE metart_arg lvalue(T* object) {
    if (!METART_LIKELY(object)) throw metart::Error(METART_NULL, "the root of a graph cannot be a null pointer");
    return metart::detail::makeArg(getType<T>(), METART_LVALUE, std::is_const_v<T>, reinterpret_cast<std::size_t>(object));
}

template <class T>
METART_INLINE metart_arg root(const T& value) {
    if constexpr (isHandle<T>) return value.raw().arg;
    else if constexpr (std::is_pointer_v<T>) return lvalue(value);
    else if constexpr (Pointee<T>::isPointer) return lvalue(value.get());
    else return lvalue(std::addressof(value));
}

// Runs an operation on an iostream, and gives the errno of its failure.
template <class Action>
int attempt(std::ios& stream, Action action) noexcept {
    errno = 0;
    try {
        if (action() && !stream.bad()) return 0;
    } catch (...) {
    }
    return errno ? errno : EIO;
}

inline ustream_output output(std::ostream& stream) {
    const auto append = [](void* context, metart_text bytes) noexcept {
        auto& out = *static_cast<std::ostream*>(context);
        return attempt(out, [&] { return !out.write(bytes.data, static_cast<std::streamsize>(bytes.size)).fail(); });
    };
    const auto flush = [](void* context) noexcept {
        auto& out = *static_cast<std::ostream*>(context);
        return attempt(out, [&] { return !out.flush().fail(); });
    };
    return {&stream, append, flush};
}

#if defined(__GLIBCXX__) && _GLIBCXX_USE_CXX11_ABI
// libstdc++ lets a string's spare capacity be written, but before C++23 only a private member can then set its size.
// An explicit instantiation may name that, and the unnamed tag makes it one for each translation unit.
inline void setSize(std::string& string, std::size_t size) noexcept;
namespace {
struct SizeTag;
}
template <class Tag, void (std::string::*setLength)(std::size_t)>
struct SizeSetter {
    friend void setSize(std::string& string, std::size_t size) noexcept { (string.*setLength)(size); }
};
template struct SizeSetter<SizeTag, &std::string::_M_set_length>;

inline std::size_t writableSize(std::string& string, std::size_t) noexcept { return string.capacity(); }
#else
inline void setSize(std::string& string, std::size_t size) noexcept { string.resize(size); }

// Elsewhere only resize() makes bytes writable. It zeroes them, so it adds a few at a time.
inline std::size_t writableSize(std::string& string, std::size_t more) noexcept {
    string.resize(std::min(string.capacity(), string.size() + std::max<std::size_t>(more, 512)));
    return string.size();
}
#endif

[[gnu::cold, gnu::noinline]] inline bool grow(std::string& string, std::size_t more) noexcept {
    try {
        string.reserve(std::max(string.size() + more, 2 * string.capacity()));
        return true;
    } catch (...) {
        return false;
    }
}

inline constexpr ustream_memory stringMemory{
    [](void* context, std::size_t more, ustream_bytes* out) noexcept {
        auto& string = *static_cast<std::string*>(context);
        if (string.capacity() - string.size() < more && !grow(string, more)) return false;
        out->size = string.size();
        out->capacity = writableSize(string, more);
        out->data = reinterpret_cast<std::uint8_t*>(string.data());
        return true;
    },
    [](void* context, std::size_t size) noexcept { setSize(*static_cast<std::string*>(context), size); },
    [](void* context) noexcept { return static_cast<std::string*>(context)->capacity(); },
};

inline ustream_input input(std::istream& stream) {
    if (stream.fail()) throw metart::Error(METART_IO, "cannot read the stream: it is not open, or has failed before");
    const auto read = [](void* context, std::uint8_t* bytes, std::size_t size) noexcept -> std::ptrdiff_t {
        auto& in = *static_cast<std::istream*>(context);
        const int failure = attempt(in, [&] { return in.read(reinterpret_cast<char*>(bytes), static_cast<std::streamsize>(size)), true; });
        // A stream that is set to throw does so at its end too.
        return failure && (in.bad() || !in.eof()) ? -failure : in.gcount();
    };
    return {&stream, read};
}

// The texts that a C function sends to the sink that is its last parameter.
template <class Function, class... Args>
std::vector<std::string> askTexts(Function function, Args... args) {
    std::vector<std::string> texts;
    const auto write = [](void* context, metart_text piece) noexcept {
        static_cast<std::vector<std::string>*>(context)->emplace_back(piece.data, piece.size);
    };
    check(function(args..., metart_sink{write, &texts}));
    return texts;
}

// Owns a reader or a writer of the C ABI, which lives inside this object.
template <class Raw, void (*drop)(Raw*)>
class Stream {
public:
    template <class Open, class... Args>
    METART_INLINE explicit Stream(Open open, Args... args) {
        check(open(args..., &raw_));
    }
    Stream(Stream&& other) noexcept : raw_(other.raw_) { other.raw_.opaque[0] = 0; }
    METART_INLINE ~Stream() { drop(&raw_); }

    Raw* get() const { return &raw_; }

private:
    mutable Raw raw_;
};

struct OneGraph {};

template <class From, class To, class Function>
metart_error* convert(Function& function, const void* from, void* place) noexcept {
    try {
        ::new (place) To(function(*static_cast<const From*>(from)));
        return nullptr;
    } catch (...) {
        return metart_catch(metart::detail::rethrow);
    }
}

}  // namespace detail

// A stream that is being written. Each << is one graph, which shares nothing with the others.
class Uostream {
public:
    // Appends to `bytes`.
    explicit Uostream(std::string& bytes, Compression compression = Compression::none)
        : writer_(ustream_writer_of_memory, &bytes, &detail::stringMemory, compression == Compression::lz4) {}
    explicit Uostream(std::ostream& stream, Compression compression = Compression::none)
        : Uostream(detail::output(stream), compression) {}
    // Writes beside the file, and replaces it on closing.
    template <class Path, detail::IfPath<Path> = 0>
    explicit Uostream(const Path& file, Compression compression = Compression::none)
        : writer_(ustream_writer_create, detail::text(file.native()), compression == Compression::lz4) {}

    Uostream(Uostream&&) = default;

    // Closes the stream, unless an exception is unwinding: it then reads as cut short, and a file keeps
    // its earlier contents. Only close() can report a failure.
    ~Uostream() {
        if (!isClosed_ && std::uncaught_exceptions() <= exceptions_) metart_error_free(ustream_close(writer_.get()));
    }

    // After a refusal the stream is as it was, and can go on.
    template <class T>
    Uostream& operator<<(const T& root) {
        const metart_arg value = detail::root(root);
        if constexpr (detail::isHandle<T>) detail::check(ustream_write_value(writer_.get(), &value));
        else detail::check(ustream_write(writer_.get(), value.shape.type_, metart::detail::address(value)));
        return *this;
    }

    // Passes the graphs so far on, as to the other end of a pipe.
    void flush() { detail::check(ustream_flush(writer_.get())); }

    // Ends the stream, and reports a failed write.
    void close() {
        isClosed_ = true;
        detail::check(ustream_close(writer_.get()));
    }

private:
    Uostream(const ustream_output& output, Compression compression)
        : writer_(ustream_writer_new, &output, compression == Compression::lz4) {}

    detail::Stream<ustream_writer, ustream_writer_drop> writer_;
    int exceptions_ = std::uncaught_exceptions();
    bool isClosed_ = false;
};

// A stream that is being read. A load that fails leaves its target as it was.
class Uistream {
public:
    // Reads `bytes` in place, so they must outlive it.
    explicit Uistream(std::string_view bytes) : Uistream(bytes, false) {}
    explicit Uistream(const std::string& bytes) : Uistream(bytes, false) {}
    explicit Uistream(std::string&&) = delete;
    explicit Uistream(const char*) = delete;
    // It takes no byte past the stream's end.
    explicit Uistream(std::istream& stream) : reader_(ustream_reader_new, detail::input(stream)) {}
    template <class Path, detail::IfPath<Path> = 0>
    explicit Uistream(const Path& file) : reader_(ustream_reader_open, detail::text(file.native())) {}
    Uistream(std::string_view bytes, detail::OneGraph) : Uistream(bytes, true) {}

    // A pointer gets a new object, which the caller deletes; its old one is not touched. A
    // std::unique_ptr or a metart::Object owns the new object. Anything else is loaded in place.
    template <class T>
    Uistream& operator>>(T& target) {
        static_assert(!std::is_const_v<T> || detail::isHandle<T>, "a const object cannot be loaded in place");
        if constexpr (std::is_same_v<T, metart::Object>) {
            target = metart::Object(detail::ask<metart_value>(ustream_read, reader_.get()));
        } else if constexpr (detail::Pointee<T>::isPointer) {
            using Object = typename detail::Pointee<T>::type;
            target = T(static_cast<Object*>(detail::ask<void*>(ustream_read_as, reader_.get(), detail::getType<Object>())));
        } else if constexpr (detail::isHandle<T>) {
            detail::check(ustream_read_into(reader_.get(), &target.raw().arg));
        } else {
            const metart_arg value = detail::lvalue(std::addressof(target));
            detail::check(ustream_read_into(reader_.get(), &value));
        }
        return *this;
    }

    // Whether the stream's intact end comes next. A stream that just stops is an error.
    bool at_end() { return detail::ask<bool>(ustream_at_end, reader_.get()); }

    // The fields, as "Class::name", that the graphs so far had and the classes no longer have.
    std::vector<std::string> dropped() const { return detail::askTexts(ustream_changes, reader_.get(), true); }
    // The fields that they lacked, and that got their default values.
    std::vector<std::string> defaulted() const { return detail::askTexts(ustream_changes, reader_.get(), false); }

private:
    Uistream(std::string_view bytes, bool isOneGraph)
        : reader_(ustream_reader_of_bytes, detail::text(bytes), isOneGraph) {}

    detail::Stream<ustream_reader, ustream_reader_drop> reader_;
};

// A stream of one graph.
template <class T>
std::string dump(const T& root, Compression compression = Compression::none) {
    std::string bytes;
    Uostream out(bytes, compression);
    (out << root).close();
    if (bytes.capacity() > 2 * bytes.size()) bytes.shrink_to_fit();
    return bytes;
}

// The root of a stream that is exactly one graph and an intact end. The caller deletes it.
template <class T>
T* load(std::string_view bytes) {
    T* root = nullptr;
    Uistream(bytes, detail::OneGraph()) >> root;
    return root;
}

// The same, whatever the root's type.
inline metart::Object load(std::string_view bytes) {
    metart::Object root;
    Uistream(bytes, detail::OneGraph()) >> root;
    return root;
}

// A deep copy: a metart::Object for a Ref or an Object, and otherwise a pointer that the caller deletes.
template <class T>
auto clone(const T& root) {
    if constexpr (detail::isHandle<T>) return metart::Object(detail::ask<metart_value>(ustream_clone, &root.raw().arg));
    else return load<typename detail::Pointee<T>::type>(dump(root));
}

// Whether two graphs have the same values and the same shape. Numbers are compared bit for bit, hashed
// containers in any order, and fields with `skip` or `compare = false` not at all.
template <class Left, class Right>
bool equal(const Left& left, const Right& right) {
    const metart_arg roots[] = {detail::root(left), detail::root(right)};
    return detail::ask<bool>(ustream_equal, &roots[0], &roots[1]);
}

// The paths at which two graphs are not equal.
template <class Left, class Right>
std::vector<Difference> diff(const Left& left, const Right& right) {
    const metart_arg roots[] = {detail::root(left), detail::root(right)};
    std::vector<std::string> texts = detail::askTexts(ustream_diff, &roots[0], &roots[1]);
    std::vector<Difference> differences;
    for (std::size_t at = 0; at < texts.size(); at += 3)
        differences.push_back({std::move(texts[at]), std::move(texts[at + 1]), std::move(texts[at + 2])});
    return differences;
}

// From now on, stores each T as the stand-in that `save(const T&)` returns, and makes it again with
// `load(const StandIn&)`, which returns a T. Both types need meta objects.
template <class T, class Save, class Load>
void codec(Save save, Load load) {
    using StandIn = std::decay_t<std::invoke_result_t<Save&, const T&>>;
    using Pair = std::pair<Save, Load>;
    auto pair = std::make_unique<Pair>(std::move(save), std::move(load));
    const auto onSave = [](void* context, const void* from, void* place) noexcept {
        return detail::convert<T, StandIn>(static_cast<Pair*>(context)->first, from, place);
    };
    const auto onLoad = [](void* context, const void* from, void* place) noexcept {
        return detail::convert<StandIn, T>(static_cast<Pair*>(context)->second, from, place);
    };
    detail::check(ustream_register_codec(detail::getType<T>(), detail::getType<StandIn>(), onSave, onLoad, pair.get()));
    static_cast<void>(pair.release());
}

}  // namespace ustream

#include "metart/pop_macros.inc"
