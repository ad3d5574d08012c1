#include "blackbox.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <set>
#include <utility>

#include <sys/mman.h>

namespace box {
namespace {

// A leftover in spare room that a variable leads to would keep whatever comes to lie at that address.
template <class T> struct Zeroing {
    using value_type = T;
    Zeroing() = default;
    template <class U> Zeroing(Zeroing<U>) {}
    T* allocate(std::size_t count) { return static_cast<T*>(std::calloc(count, sizeof(T))); }
    void deallocate(T* memory, std::size_t) { std::free(memory); }
    bool operator==(Zeroing) const { return true; }
    bool operator!=(Zeroing) const { return false; }
};

std::set<const Token*, std::less<>, Zeroing<const Token*>> tokens;
int faultCount = 0;
const void* theVariable;
thread_local const void* theThreadLocal;
std::vector<Plugin*, Zeroing<Plugin*>> plugins;
std::vector<Job*, Zeroing<Job*>> jobs;
void* freeSlots;

constexpr std::size_t bigBlock = 40000, mask = 0x5a5a5a5a5a5a5a5a;
constexpr std::uintptr_t tag = std::uintptr_t(0x2a) << 56 | 1;

struct Borrowing : Reader {
    const Token& token;
    explicit Borrowing(const Token& token) : token(token) {}
    int read() const override { return token.touch(); }
};

struct Owning : Reader {
    std::unique_ptr<Token> token;
    explicit Owning(Token* token) : token(token) {}
    int read() const override { return token->touch(); }
};

}  // namespace

Token::Token() { tokens.insert(this); }
Token::Token(const Token&) : Token() {}
Token::~Token() { faultCount += !tokens.erase(this); }
int Token::touch() const { return tokens.count(this) ? 1 : (++faultCount, 0); }
int leftoversInNewBlock(std::size_t size) {
    std::free(std::memset(std::malloc(size), 1, size));
    std::unique_ptr<char, void (*)(void*)> block((char*)std::malloc(size), std::free);
    return int(size) - int(std::count(block.get(), block.get() + size, 0));
}
int Token::alive() { return int(tokens.size()); }
int Token::faults() { return std::exchange(faultCount, 0); }

struct Vault::Hidden {
    const void* pointer;
};

static std::size_t offsetOf(Vault::Place place) { return place == Vault::aligned ? 48 : place == Vault::middle ? 30000 : 0; }

Vault::Vault(Place place) : place_(place) {
    auto at = [](void* memory, std::uintptr_t more) { return (Hidden*)(std::uintptr_t(memory) + more); };
    if (place == closure) closure_ = [held = (const void*)nullptr, pad = std::string(40, 'x')]() mutable -> const void*& { return held; };
    else if (place == mapped) hidden_ = at(mmap(nullptr, 1 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 0);
    else hidden_ = at(std::calloc(place == middle ? bigBlock : 64, 1), place == tagged ? tag : offsetOf(place));
}

Vault::~Vault() {
    g();
    if (place_ == mapped) munmap(hidden_, 1 << 16);
    else if (hidden_) std::free((void*)(std::uintptr_t(hidden_) - (place_ == tagged ? tag : offsetOf(place_))));
}

const void*& Vault::slot() const {
    if (place_ == variable) return theVariable;
    if (place_ == threadLocal) return theThreadLocal;
    return place_ == closure ? closure_() : ((Hidden*)(std::uintptr_t(hidden_) - (place_ == tagged ? tag : 0)))->pointer;
}

void Vault::a(const Token& token) { slot() = &token; }
void Vault::b(const char* text) { slot() = text; }
void Vault::c(const std::string& text) { slot() = text.c_str(); }
void Vault::d(const double* numbers) { slot() = numbers + 1; }
void Vault::e(const std::vector<double>& numbers) { slot() = &numbers[1]; }
void Vault::f(Token*) {}
void Vault::g() { slot() = nullptr; }
int Vault::token() const { return static_cast<const Token*>(slot())->touch(); }
std::string Vault::text() const { return static_cast<const char*>(slot()); }
double Vault::number() const { return *static_cast<const double*>(slot()); }

int Source::fire() const {
    int count = 0;
    for (Listener* listener : listeners) count += listener->token.touch();
    return count;
}
Listener::Listener(Source& source) : source_(source) { source.listeners.push_back(this); }
Listener::~Listener() {
    auto& all = source_.listeners;
    if (source_.token.touch()) all.erase(std::remove(all.begin(), all.end(), this), all.end());
}

Branch::Branch(Branch* parent) {
    if (parent) parent->a(this);
}
Branch::~Branch() { c(); }
void Branch::a(Branch* child) { children_.push_back(child), child->parent_ = this; }
void Branch::b(Branch& parent) { parent.a(this); }
void Branch::c() {
    for (Branch* child : std::exchange(children_, {})) delete child;
}
Branch* Branch::d() { return new Branch(this); }
std::unique_ptr<Branch> Branch::e() {
    std::unique_ptr<Branch> last(children_.back());
    children_.pop_back();
    last->parent_ = nullptr;
    return last;
}
void Branch::f() { delete this; }

Vertex::~Vertex() {}
void Vertex::a(Vertex* other) { edges_.push_back(other); }

Plugin::Plugin() { plugins.push_back(this); }
int Plugin::sum() {
    int total = 0;
    for (Plugin* plugin : plugins) total += plugin->number;
    return total;
}

void Job::a() { jobs.push_back(this); }
int drain() {
    int count = 0;
    for (Job*& job : jobs) count += job->token.touch(), delete std::exchange(job, nullptr);
    jobs.clear();
    return count;
}

Reader::~Reader() = default;
std::unique_ptr<Reader> readerOf(const Token& token) { return std::make_unique<Borrowing>(token); }
std::shared_ptr<Reader> sharedReaderOf(const Token& token) { return std::make_shared<Borrowing>(token); }
std::vector<std::unique_ptr<Reader>> readersOf(const Token& token) {
    std::vector<std::unique_ptr<Reader>> all;
    all.push_back(readerOf(token));
    return all;
}
std::unique_ptr<Reader> owning(Token* token) { return std::make_unique<Owning>(token); }
std::shared_ptr<Token> shared(Token* token) { return std::shared_ptr<Token>(token); }

int Masked::read() const { return ((const Token*)(bits ^ mask))->touch(); }
Masked byAttribute(const Token& token) { return {std::size_t(&token) ^ mask}; }
Masked byRule(const Token& token) { return byAttribute(token); }
void Locker::a(const Token& token) { masked = byRule(token); }

bool Owner::expired() const { return weak.expired(); }
int viaUnique(const std::unique_ptr<Token>& token) { return token->touch(); }
int viaWeak(std::weak_ptr<Token> token) { return token.lock()->touch(); }
int inspect(const Token* token) { return token->touch(); }
void fill(char* bytes, std::size_t size) { std::memset(bytes, 'x', size); }

void* Pooled::operator new(std::size_t) {
    alignas(Pooled) static char pool[16][sizeof(Pooled)];
    static int used = 0;
    return freeSlots ? std::exchange(freeSlots, *static_cast<void**>(freeSlots)) : pool[used++];
}
void Pooled::operator delete(void* memory) { *static_cast<void**>(memory) = std::exchange(freeSlots, memory); }
Pooled::~Pooled() = default;
void Pooled::a() { delete this; }
void dispose(Pooled* pooled) { delete pooled; }

Image::Image(std::size_t bytes) : size_(bytes), pixels_(new char[bytes]) {
    std::memset(pixels_, 'x', bytes);
    pixels_[bytes - 1] = 0;
}
Image::Image(const Image& other) : Image(other.size_) {}
Image::~Image() { delete[] pixels_; }
Image Image::darker() const { return Image(size_); }
const char* Image::pixels() const { return pixels_; }

}  // namespace box
