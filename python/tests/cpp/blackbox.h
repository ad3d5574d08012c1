// A library whose header says nothing of who keeps or deletes what. No name here is a hint.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace box {

// Lists itself in a table of the library's, and counts each use or destruction of one that is gone.
struct Token {
    Token();
    Token(const Token&);
    ~Token();
    int touch() const;
    static int alive();
    static int faults();
    long weight[3] = {1, 2, 3};
};

// One pointer, in each kind of hiding place.
class Vault {
public:
    enum Place { pimpl, closure, aligned, middle, tagged, mapped, variable, threadLocal };
    explicit Vault(Place place);
    Vault(const Vault&) = delete;
    ~Vault();
    void a(const Token& token);
    void b(const char* text);
    void c(const std::string& text);
    void d(const double* numbers);
    void e(const std::vector<double>& numbers);
    void f(Token* ignored);
    void g();
    int token() const;
    std::string text() const;
    double number() const;

private:
    const void*& slot() const;
    Place place_;
    struct Hidden;
    Hidden* hidden_ = nullptr;
    std::function<const void*&()> closure_;
};

class Listener;
struct Source {
    std::vector<Listener*> listeners;
    int fire() const;
    Token token;
};
class Listener {
public:
    explicit Listener(Source& source);
    ~Listener();
    Token token;

private:
    Source& source_;
};

// A tree whose parents delete their children, which point back and never unlist themselves.
class Branch {
public:
    explicit Branch(Branch* parent = nullptr);
    ~Branch();
    void a(Branch* child);
    void b(Branch& parent);
    void c();
    Branch* d();
    std::unique_ptr<Branch> e();
    void f();
    Token token;

private:
    Branch* parent_ = nullptr;
    std::vector<Branch*> children_;
};

// Its destructor cannot be seen to be empty.
class Vertex {
public:
    ~Vertex();
    void a(Vertex* other);
    Token token;

private:
    std::vector<Vertex*> edges_;
};

struct Plugin {
    Plugin();
    static int sum();
    int number = 7;
};

struct Job {
    void a();
    Token token;
};
int drain();

struct Reader {
    virtual ~Reader();
    virtual int read() const = 0;
};
std::unique_ptr<Reader> readerOf(const Token& token);
std::shared_ptr<Reader> sharedReaderOf(const Token& token);
std::vector<std::unique_ptr<Reader>> readersOf(const Token& token);
std::unique_ptr<Reader> owning(Token* token);
std::shared_ptr<Token> shared(Token* token);

// These keep the address in a form that no search can find.
struct Masked {
    int read() const;
    std::size_t bits;
};
Masked byAttribute(const Token& token
#if __has_cpp_attribute(clang::lifetimebound)
                   [[clang::lifetimebound]]
#endif
);
Masked byRule(const Token& token);
struct Locker {
    void a(const Token& token);
    Masked masked{};
};

struct Owner {
    std::unique_ptr<Token> one;
    std::vector<std::unique_ptr<Token>> many;
    std::shared_ptr<Token> share;
    std::weak_ptr<Token> weak;
    Token* raw = nullptr;
    const char* title = nullptr;
    std::size_t leftover = 0;
    bool expired() const;
};
int viaUnique(const std::unique_ptr<Token>& token);
int viaWeak(std::weak_ptr<Token> token);
int inspect(const Token* token);
int leftoversInNewBlock(std::size_t size);
void fill(char* bytes, std::size_t size);

// Its memory comes from a pool, so deleting one frees nothing.
struct Pooled {
    static void* operator new(std::size_t size);
    static void operator delete(void* memory);
    virtual ~Pooled();
    void a();
    Token token;
};
void dispose(Pooled* pooled);

class Image {
public:
    explicit Image(std::size_t bytes);
    Image(const Image& other);
    ~Image();
    Image darker() const;
    const char* pixels() const;
    Token token;

private:
    std::size_t size_;
    char* pixels_;
};

}  // namespace box
