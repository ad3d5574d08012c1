// One of each kind of declaration that the Rust bindings treat in a way of its own.
#pragma once
#include <array>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#define GARDEN_VERSION "1.2"

namespace garden {

constexpr double growth = -1.5;
extern int seasons;

enum Light { shade, sun = 4 };
enum class Soil : std::uint8_t { clay, sand, type };

/// A place in a bed, such as <b>[1, 2]</b>. See http://example.com/places
///
///     not a doctest
struct Place {
    float x, y;
    Place operator+(const Place& other) const { return {x + other.x, y + other.y}; }
    Place operator-() const noexcept;
    Place& operator*=(float factor);
    bool operator==(const Place& other) const { return x == other.x && y == other.y; }
    bool operator<(const Place& other) const { return x < other.x; }
};
Place operator*(float factor, Place place);
std::ostream& operator<<(std::ostream& out, const Place& place);

// Each is passed and returned in another way.
struct Mixed { int count; double weight; };
struct Large { double corner[4]; };
struct Pair { long first; char second; };
class Hidden {
    float a = 1, b = 2, c = 3;
public:
    float sum() const;
};
struct __attribute__((packed)) Packed { char tag; int number; };
struct alignas(32) Aligned { int number; };
struct Flags {
    unsigned ripe : 1;
    int depth : 5;
    Soil soil : 2;
    union { float width; float breadth; };
    union { bool is_wet; int moisture; };
};
Mixed heavier(Mixed mixed);
Large doubled(const Large& large);
Large square(double side) noexcept;
Pair swapped(Pair pair);
Hidden same(Hidden hidden);
int unpacked(Packed packed, Aligned aligned);
Flags flags();
int depthOf(const Flags& flags);
double many(int a, long b, short c, char d, bool e, int f, int g, float h, double i);
long double halved(long double number);
std::array<int, 3> reversed(std::array<int, 3> numbers);

// `rows` lies in the padding of its base.
struct Plot {
    Plot() : area(1), is_dug(false) {}
    void dig() { is_dug = true; }
    double area;
    bool is_dug;
};
struct Bed : Plot { int rows = 7; };
void clear(Plot& plot);

struct Wilted : std::runtime_error {
    explicit Wilted(int days) : runtime_error("it has wilted"), days(days) {}
    int days;
};
// Whether these can throw shows only deep inside them.
int checked(int days);
inline int quiet(int days) { return days + 1; }
inline int callsQuiet(int days) { return quiet(days) * 2; }
inline int callsChecked(int days) { return checked(days); }
inline int withDefault(int days = checked(-1)) { return days; }
inline int usesDefault() { return withDefault(); }
struct Touchy { int days = checked(-2); };
inline int makesTouchy() { return Touchy().days; }
inline int listsTouchy() { Touchy touchy{}; return touchy.days; }
struct Converts { operator int() const { return checked(-3); } };
inline int convertsInList() { int days[] = {Converts()}; return days[0]; }
float checkedHeight(float height);
Large checkedLarge(int days);
std::string checkedName(int days);

int living();

/// It knows its own address, so Rust may not move it.
class Plant {
public:
    Plant();
    explicit Plant(const std::string& name, int height = 3);
    Plant(const Plant& other);
    Plant& operator=(const Plant& other);
    virtual ~Plant();
    bool isInPlace() const noexcept { return self_ == this; }
    const std::string& name() const { return name_; }
    const char* label() const noexcept { return name_.c_str(); }
    std::string_view view() const noexcept { return name_; }
    virtual std::string kind() const;
    void grow(int by);
    void grow(double by);
    void grow(const char* by);
    void grow();
    Place& place() { return place_; }
    const Place& place() const { return place_; }
    bool operator==(const Plant& other) const { return name_ == other.name_; }
    Plant operator+(const Plant& other) const;
    Plant& operator+=(int by);

    enum Stage { seed, bloom };
    static constexpr int tallest = 100;
    static const std::string family;
    int height;
    std::vector<int> rings;

protected:
    int secret() const { return 42; }

private:
    std::string name_;
    Place place_{1, 2};
    const Plant* self_ = this;
};

struct Edible {
    virtual ~Edible();
    virtual int calories() const;
    int price = 5;
};
struct Tomato : Plant, Edible {
    Tomato();
    std::string kind() const override;
    int calories() const override;
};
struct Rooted { virtual ~Rooted(); int roots = 9; int count() const { return roots; } };
struct Vine : virtual Rooted { int length = 1; };
struct Shrub : virtual Rooted { int width = 2; };
struct Bramble : Vine, Shrub {};
int caloriesOf(const Edible& food);

/// It points to characters that something else owns.
struct Word {
    Word(const char* text);
    Word(const char* data, std::size_t size) : data_(data), size_(size) {}
    const char* data() const { return data_; }
    std::size_t size() const { return size_; }
private:
    const char* data_;
    std::size_t size_;
};
std::size_t lengthOf(const Word& word);

class Garden {
public:
    Garden();
    ~Garden();
    void plant(std::unique_ptr<Plant> plant);
    void adopt(Plant* plant);
    void copy(const Plant* plant);
    std::unique_ptr<Plant> pick();
    Plant* breed() const;
    Plant* find(const std::string& name) const;
    const Plant& operator[](std::size_t index) const;
    Plant& operator[](std::size_t index);
    std::size_t size() const noexcept;
    const Plant& front() const { return (*this)[0]; }
    Word firstName() const;

private:
    std::vector<std::unique_ptr<Plant>> plants_;
};

class Stake {
public:
    explicit Stake(const Place& place) : place_(&place) {}
    ~Stake();
    void move(const Place& place) { place_ = &place; }
    float x() const { return place_->x; }
    Stake twin() const { return Stake(*place_); }
    void swap(Stake& other) { std::swap(place_, other.place_); }
private:
    const Place* place_;
};

class Sign {
public:
    void write(const char* text) { text_ = text; }
    const char* text = nullptr;
private:
    const char* text_ = nullptr;
};

class Shed {
public:
    Shed();
    ~Shed();
    void store(Plant& plant);
private:
    struct Inside;
    Inside* inside_;
};

/// It is a value, whose state the header does not show.
class Packet {
public:
    Packet();
    friend const Place& placeOf(const Packet& packet);
private:
    struct Inside;
    std::shared_ptr<Inside> inside_;
};
const Place& placeOf(const Packet& packet);
inline const Plant& inside(std::shared_ptr<Plant> plant) { return *plant; }
inline const Plant& passedOn(Plant&& plant) { return plant; }

/// Its destructor does not free what it points to.
struct Peg {
    ~Peg() { place_ = nullptr; }
    float x() const { return place_->x; }
private:
    friend class Border;
    const Place* place_ = nullptr;
};

/// Each of its methods lets a pointer out in another way.
class Border {
public:
    Peg peg() const { Peg peg; peg.place_ = &corner_; return peg; }
    std::vector<Peg> pegs() const { return {peg()}; }
    std::function<float()> gauge() const { return [this] { return corner_.x; }; }
    void names(std::vector<std::string_view>& names) const { names.push_back(name_); }
    const std::string& nameOr(const std::string& other = "none") const { return name_.empty() ? other : name_; }
private:
    Place corner_{3, 4};
    std::string name_;
};

class Reader {
public:
    explicit Reader(const std::string& text) : at_((const unsigned char*)text.data()) {}
    const char* peek(std::size_t* size) const { return *size = 1, (const char*)at_; }
    const char* rest() const { return (const char*)at_; }
private:
    const unsigned char* at_;
};

/// Its iterator holds the element.
struct Packets {
    struct iterator {
        std::shared_ptr<int> left;
        const Packets* source;
        Packet current;
        ~iterator() {}
        Packet& operator*() { return current; }
        iterator& operator++() { return --*left, *this; }
        iterator operator++(int) { return ++*this; }
        bool operator!=(const iterator&) const { return *left; }
    };
    iterator begin() { return {std::make_shared<int>(2), this, first}; }
    iterator end() { return begin(); }
    Packet first;
};

struct Hut { struct Key { int id; }; std::shared_ptr<Key> key; };
struct Barn { struct Key { int id; }; std::shared_ptr<Key> key; };

class Label {
public:
    ~Label() {}
    Word& word() { return word_; }
    void copyName(const Plant& plant) { word_ = plant.label(); }
    void measureFrom(const Place& place) const { origin_ = &place; }
private:
    Word word_{""};
    mutable const Place* origin_ = nullptr;
};

/// It is trivially copyable, but only a chain makes one, and its neighbour points to it.
class Link {
public:
    Link* next() { return next_; }
private:
    friend struct Chain;
    explicit Link(Link* next) : next_(next) {}
    Link* next_;
};

class Pole;
struct Fence { std::vector<Pole*> poles; };
class Pole {
public:
    Pole() = default;
    explicit Pole(Fence& fence) { join(fence); }
    void join(Fence& fence) { fence.poles.push_back(this); }
};

struct Row {
    std::vector<int> heights{1, 2, 3};
    std::vector<int>::iterator begin() { return heights.begin(); }
    std::vector<int>::iterator end() { return heights.end(); }
    std::vector<int>::const_iterator begin() const { return heights.begin(); }
    std::vector<int>::const_iterator end() const { return heights.end(); }
};

/// Its iterator holds the element that it gives.
struct Days {
    struct Iterator {
        int day;
        const int& operator*() const { return day; }
        Iterator& operator++() { ++day; return *this; }
        bool operator!=(const Iterator& other) const { return day != other.day; }
    };
    int count;
    Iterator begin() const { return {0}; }
    Iterator end() const { return {count}; }
};

std::string joined(const std::vector<std::string>& words, const std::string& glue = ", ");
std::vector<double> scaled(std::vector<double> numbers, double factor = 2, bool is_negated = false);
std::map<std::string, std::vector<Place>> grouped(const std::map<std::string, Place>& places);
std::optional<int> parsed(std::string_view text, std::optional<int> otherwise);
std::pair<int, std::string> numbered(const std::pair<int, std::string>& pair);
inline std::vector<Place> mirrored(const std::vector<Place>& places) { return {places.rbegin(), places.rend()}; }
inline std::size_t taken(std::vector<short>&& numbers) { return std::vector<short>(std::move(numbers)).size(); }
inline std::string_view tail(int a, int b, int c, int d, int e, std::string_view text) noexcept { return text.substr(a + b + c + d + e); }
inline std::string_view head(std::string_view text, std::size_t from) { return text.substr(from, 2); }
std::vector<Plant> cuttings(const Plant& plant, int count);
std::variant<int, std::string> either(bool is_text);
std::wstring widened(const std::wstring& text);
std::string binary();
std::size_t cLength(const char* text = nullptr);
const char* orElse(bool is_known, const char* otherwise);
const std::string& longer(const std::string& left, const std::string& right);
std::size_t zeros(const void* data, std::size_t size);
int sum(const int* numbers, std::size_t count);
void fill(std::vector<int>& numbers, std::string& text, int& count);
std::shared_ptr<Tomato> shared();
long owners(std::shared_ptr<Plant> plant);
int heightOf(Plant plant);
int poke(int* number);

template <class T> struct Pot {
    T content;
    T get() const { return content; }
};
using SeedPot = Pot<int>;
template <class T> T twice(T value) { return value + value; }

class Visitor {
public:
    explicit Visitor(int limit = 10) : limit(limit) {}
    virtual ~Visitor();
    virtual bool visit(const Plant& plant, Place place) = 0;
    virtual std::string title(const std::string& prefix) const;
    virtual int bonus(int number);
    virtual void write(const char* data, std::size_t size);
    virtual std::unique_ptr<Plant> make();
    int limit;
private:
    virtual int toll() const { return 1; }
    friend std::string tour(const Garden& garden, Visitor& visitor);
};
std::string tour(const Garden& garden, Visitor& visitor);
int bonusOnThread(Visitor& visitor);

int applied(const std::function<int(int, const std::string&)>& function);
double integral(double (*function)(double));
std::function<int(int)> adder(int amount);
struct Alarm {
    void set(std::function<void(const Place&)> handler) { this->handler = std::move(handler); }
    void ring();
    std::function<void(const Place&)> handler;
};

// Names that mean something in Rust.
struct Option { int Some, match, self; };
struct Result { int type() const { return 1; } int Type() const { return 2; } };
enum { value, None };
inline int loop(int value, int fn) { return value + fn; }

}
