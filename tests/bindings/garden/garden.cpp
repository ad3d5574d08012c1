#include "garden.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <ostream>
#include <thread>

namespace garden {

int seasons = 4;

Place Place::operator-() const noexcept { return {-x, -y}; }
Place& Place::operator*=(float factor) { return *this = factor * *this; }
Place operator*(float factor, Place place) { return {factor * place.x, factor * place.y}; }
std::ostream& operator<<(std::ostream& out, const Place& place) { return out << place.x << '/' << place.y; }

float Hidden::sum() const { return a + 10 * b + 100 * c; }
Mixed heavier(Mixed mixed) { return {mixed.count + 1, mixed.weight * 2}; }
Large doubled(const Large& large) { return {{large.corner[0] * 2, 0, 0, large.corner[3] * 2}}; }
Large square(double side) noexcept { return {{side, side, side, side}}; }
Pair swapped(Pair pair) { return {pair.second, static_cast<char>(pair.first)}; }
Hidden same(Hidden hidden) { return hidden; }
int unpacked(Packed packed, Aligned aligned) { return packed.tag + packed.number + aligned.number; }
Flags flags() {
    Flags all{};
    all.ripe = 1, all.depth = -3, all.soil = Soil::sand, all.width = 2.5, all.is_wet = true;
    return all;
}
int depthOf(const Flags& flags) { return flags.depth + 100 * flags.ripe; }
double many(int a, long b, short c, char d, bool e, int f, int g, float h, double i) {
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i;
}
long double halved(long double number) { return number / 2; }
std::array<int, 3> reversed(std::array<int, 3> numbers) { return {numbers[2], numbers[1], numbers[0]}; }
void clear(Plot& plot) { plot = Plot(); }

int checked(int days) { return days < 0 ? throw Wilted(days) : days; }
float checkedHeight(float height) { return height + checked(static_cast<int>(height)); }
Large checkedLarge(int days) { return square(checked(days)); }
std::string checkedName(int days) { return std::string(checked(days), 'a'); }

static int plants = 0;
int living() { return plants; }

const std::string Plant::family = "green";
Plant::Plant() : Plant("weed") {}
Plant::Plant(const std::string& name, int height) : height(checked(height)), name_(name) { ++plants; }
Plant::Plant(const Plant& other) : Plant(other.name_, other.height) {}
Plant& Plant::operator=(const Plant& other) {
    name_ = other.name_;
    return *this;
}
Plant::~Plant() { --plants; }
std::string Plant::kind() const { return "plant"; }
void Plant::grow(int by) { height += by; }
void Plant::grow(double by) { height += static_cast<int>(10 * by); }
void Plant::grow(const char* by) { height += static_cast<int>(std::strlen(by)); }
void Plant::grow() { ++height; }
Plant Plant::operator+(const Plant& other) const { return Plant(name_ + other.name_); }
Plant& Plant::operator+=(int by) {
    grow(by);
    return *this;
}

Edible::~Edible() = default;
int Edible::calories() const { return 0; }
Tomato::Tomato() : Plant("tomato") {}
std::string Tomato::kind() const { return "fruit"; }
int Tomato::calories() const { return 18 + height; }
Rooted::~Rooted() = default;
int caloriesOf(const Edible& food) { return food.calories(); }

Word::Word(const char* text) : Word(text, std::strlen(text)) {}
std::size_t lengthOf(const Word& word) { return word.size(); }

Garden::Garden() = default;
Garden::~Garden() = default;
void Garden::plant(std::unique_ptr<Plant> plant) { plants_.push_back(std::move(plant)); }
void Garden::adopt(Plant* plant) { plants_.emplace_back(plant); }
void Garden::copy(const Plant* plant) { adopt(new Plant(*plant)); }
std::unique_ptr<Plant> Garden::pick() {
    if (plants_.empty()) return nullptr;
    auto last = std::move(plants_.back());
    plants_.pop_back();
    return last;
}
Plant* Garden::breed() const { return new Tomato; }
Plant* Garden::find(const std::string& name) const {
    for (auto& plant : plants_)
        if (plant->name() == name) return plant.get();
    return nullptr;
}
const Plant& Garden::operator[](std::size_t index) const { return *plants_[index]; }
Plant& Garden::operator[](std::size_t index) { return *plants_[index]; }
std::size_t Garden::size() const noexcept { return plants_.size(); }
Word Garden::firstName() const { return front().label(); }

Stake::~Stake() = default;
struct Shed::Inside { Plant* plant; };
Shed::Shed() : inside_(new Inside()) {}
Shed::~Shed() { delete inside_; }
void Shed::store(Plant& plant) { inside_->plant = &plant; }
struct Packet::Inside { Place place{5, 6}; };
Packet::Packet() : inside_(std::make_shared<Inside>()) {}
const Place& placeOf(const Packet& packet) { return packet.inside_->place; }

std::string joined(const std::vector<std::string>& words, const std::string& glue) {
    std::string all;
    for (auto& word : words) all += (all.empty() ? "" : glue) + word;
    return all;
}
std::vector<double> scaled(std::vector<double> numbers, double factor, bool is_negated) {
    for (double& number : numbers) number *= is_negated ? -factor : factor;
    return numbers;
}
std::map<std::string, std::vector<Place>> grouped(const std::map<std::string, Place>& places) {
    std::map<std::string, std::vector<Place>> groups;
    for (auto& [name, place] : places) groups[name.substr(0, 1)].push_back(place);
    return groups;
}
std::optional<int> parsed(std::string_view text, std::optional<int> otherwise) {
    return text.size() == 1 ? text[0] - '0' : otherwise;
}
std::pair<int, std::string> numbered(const std::pair<int, std::string>& pair) { return {pair.first + 1, pair.second + "!"}; }
std::vector<Plant> cuttings(const Plant& plant, int count) { return std::vector<Plant>(count, plant); }
std::variant<int, std::string> either(bool is_text) {
    if (is_text) return "text";
    return 7;
}
std::wstring widened(const std::wstring& text) { return text + L"\u00e9"; }
std::string binary() { return std::string("\xff\0a", 3); }
std::size_t cLength(const char* text) { return text ? std::strlen(text) : 99; }
const char* orElse(bool is_known, const char* otherwise) { return is_known ? "known" : otherwise; }
const std::string& longer(const std::string& left, const std::string& right) { return left.size() > right.size() ? left : right; }
std::size_t zeros(const void* data, std::size_t size) {
    auto bytes = static_cast<const char*>(data);
    return std::count(bytes, bytes + size, 0);
}
int sum(const int* numbers, std::size_t count) { return std::accumulate(numbers, numbers + count, 0); }
void fill(std::vector<int>& numbers, std::string& text, int& count) {
    numbers.push_back(++count);
    text += "filled";
}
std::shared_ptr<Tomato> shared() { return std::make_shared<Tomato>(); }
long owners(std::shared_ptr<Plant> plant) { return plant.use_count(); }
int heightOf(Plant plant) { return plant.height; }
int poke(int* number) { return ++*number; }

Visitor::~Visitor() = default;
std::string Visitor::title(const std::string& prefix) const { return prefix + "visitor"; }
int Visitor::bonus(int number) { return number + limit; }
void Visitor::write(const char*, std::size_t) {}
std::unique_ptr<Plant> Visitor::make() { return std::make_unique<Plant>(); }
std::string tour(const Garden& garden, Visitor& visitor) {
    for (std::size_t at = 0; at < garden.size() && visitor.visit(garden[at], garden[at].place()); ++at) {}
    visitor.write("a\0bc", 3);
    return visitor.title("the ") + " " + std::to_string(visitor.bonus(1) + visitor.toll()) + " " + visitor.make()->kind();
}
int bonusOnThread(Visitor& visitor) {
    int bonus = -1;
    std::thread([&] {
        try {
            bonus = visitor.bonus(1);
        } catch (const std::exception&) {
        }
    }).join();
    return bonus;
}

int applied(const std::function<int(int, const std::string&)>& function) { return function(1, "a") + function(2, "bc"); }
double integral(double (*function)(double)) { return function(1) + function(2); }
std::function<int(int)> adder(int amount) {
    return [amount](int number) { return checked(number) + amount; };
}
void Alarm::ring() { handler({3, 4}); }

}
