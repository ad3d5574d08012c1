// Classes to replicate. Stored logs name this header's signature, so it must never change.
#include <chrono>
#include <cstdlib>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <set>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

enum class Grade { low, high };

struct Spot {
    int x = 0, y = 0;
    void move(int by) { x += by; }
    Spot& operator+=(const Spot& other) { return x += other.x, y += other.y, *this; }
};

struct Crate {
    Crate() = default;
    Crate(std::string label, int weight) : label(label), weight(weight) {}
    void fill(int more) { weight += more; }
    std::string label;
    int weight = 0;
    Spot spot;
    Crate* next = nullptr;
};

struct Strap {
    Crate* first = nullptr;
    Crate* second = nullptr;
    int tension = 0;
    void attach(Crate* a, Crate* b) { first = a, second = b; }
    void squeeze(Crate& crate) { crate.weight -= 1; }
};

class Depot {
public:
    explicit Depot(std::string name = "", int capacity = 10) : name(name), capacity(capacity) {
        if (capacity < 0) throw std::invalid_argument("a capacity cannot be negative");
    }
    Depot(const Depot&) = delete;
    ~Depot() {
        while (top) drop();
    }

    int note(const std::string& text) { return notes.push_back(text), notes.size(); }
    int size() const { return notes.size(); }
    int add(int amount) { return total += amount; }
    int sum() const { return ++reads, total; }
    int which() { return ++total, 1; }
    int which() const { return 2; }
    void withdraw(int amount) {
        ++attempts;
        if (amount > total) throw std::out_of_range("too little");
        total -= amount;
    }
    bool drain(int& amount, std::vector<std::string>& texts) {
        amount = total, texts = notes, total = 0;
        return true;
    }
    void accumulate(const double* values, int count) { weights.assign(values, values + count); }

    Crate* stack(std::string label, int weight) {
        Crate* made = new Crate(label, weight);
        made->next = top;
        return top = made;
    }
    void adopt(Crate* crate) { crate->next = top, top = crate; }
    void drop() { delete std::exchange(top, top->next); }
    Crate* find(const std::string& label) const {
        Crate* at = top;
        while (at && at->label != label) at = at->next;
        return at;
    }
    std::vector<Crate*> all() const {
        std::vector<Crate*> found;
        for (Crate* at = top; at; at = at->next) found.push_back(at);
        return found;
    }
    void tie(const Strap& strap) { straps.push_back(strap); }

    void roll() { luck = std::random_device()(); }
    void stamp() { top->weight = std::chrono::steady_clock::now().time_since_epoch().count(); }
    void crash() { ++total, *static_cast<volatile int*>(nullptr) = 1; }
    void quit() { std::exit(0); }

    std::string name;
    int capacity, total = 0, attempts = 0;
    unsigned luck = 0;
    Grade grade = Grade::low;
    Spot door;
    std::vector<std::string> notes;
    std::vector<double> weights;
    std::vector<Spot> spots;
    std::map<std::string, Spot> places;
    std::set<int> codes;
    std::optional<Spot> exit;
    std::shared_ptr<Spot> shared;
    std::vector<Strap> straps;
    Crate* top = nullptr;

private:
    mutable int reads = 0;
};

inline void restock(Depot& depot, int amount) { depot.total += amount; }
inline int stock(const Depot& depot) { return depot.total; }

// ObjectStream refuses it, and nothing visible leads to its spots.
class Vault {
public:
    Vault() : hidden(new std::map<int, Spot>) {}
    Vault(const Vault&) = delete;
    ~Vault() { delete static_cast<std::map<int, Spot>*>(hidden); }
    Spot* make(int key) { return ++count, &spots()[key]; }
    Spot* get(int key) const { return &spots().at(key); }
    void roll() { count = std::random_device()(); }
    unsigned count = 0;

private:
    std::map<int, Spot>& spots() const { return *static_cast<std::map<int, Spot>*>(hidden); }
    void* hidden;
};

// It leaves most of its memory uninitialised.
struct Scratchpad {
    Scratchpad() {}
    void write(int value) { cells[used++] = value; }
    int used = 0;
    int cells[2000];
};
