// Classes that are thrown, most of them with nothing in their names or their bases to show it.
#pragma once
#include <functional>
#include <ostream>
#include <stdexcept>
#include <string>

namespace throwing {

struct Located {
    int line = 7;
};

struct Printable {
    int style = 1;
};
struct Widget : Printable {};

struct BadSyntax : std::invalid_argument, Located, Printable {
    explicit BadSyntax(const std::string& text = "bad syntax") : std::invalid_argument(text) {}
    int nextLine() const { return line + 1; }
};

// Only throwing.cpp throws these.
class Trouble {
public:
    explicit Trouble(std::string text) : text_(std::move(text)) {}
    const std::string& get_msg() const { return text_; }

private:
    std::string text_;
};
struct DiskTrouble : Trouble {
    explicit DiskTrouble(int code) : Trouble("disk " + std::to_string(code)), code(code) {}
    int code;
};

struct Upset {
    virtual ~Upset();
    int level = 3;
};

struct Ruled {
    virtual ~Ruled();
};

struct Vague : std::exception {
    const char* what() const noexcept override { return "Vague"; }
    std::string path = "a.b";
};

struct Streamed {
    int number = 5;
};
inline std::ostream& operator<<(std::ostream& out, const Streamed& it) { return out << "number " << it.number; }

struct Counted {
    Counted() { ++alive; }
    Counted(const Counted&) { ++alive; }
    ~Counted() { --alive; }
    const char* message() const { throw Counted(); }
    static inline int alive = 0;
};

// It is not thrown.
struct RoundingError {
    double size = 0.5;
};

struct Quiet {
    ~Quiet() { run(); }
    int run() const noexcept { return callback(), 1; }
    std::function<void()> callback;
};

inline void lend(const std::function<void(const BadSyntax&)>& handler) { handler(BadSyntax("lent")); }

inline int codeOfTrouble(const std::function<void()>& callback) try {
    return callback(), 0;
} catch (const Trouble& trouble) {
    return static_cast<const DiskTrouble&>(trouble).code;
}

void fail(const std::string& how);
inline int lineOf(const Located& located) { return located.line; }
inline BadSyntax makeBadSyntax() { return BadSyntax("made"); }

}  // namespace throwing
