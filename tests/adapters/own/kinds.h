// Hand-made containers and smart pointers, none of which can be saved by its fields.
#pragma once

#include <cstddef>
#include <cstring>
#include <map>
#include <new>
#include <string>
#include <utility>

namespace own {

// It has no iterators, and drops its oldest element when it is full.
template <class T> class Ring {
public:
    explicit Ring(std::size_t capacity = 4) : slots_(operator new(capacity * sizeof(T))), capacity_(capacity) {}
    Ring(Ring&& other) noexcept : slots_(std::exchange(other.slots_, nullptr)), capacity_(other.capacity_), head_(other.head_), size_(std::exchange(other.size_, 0)) {}
    ~Ring() {
        while (size_) pop_front();
        operator delete(slots_);
    }
    std::size_t size() const { return size_; }
    std::size_t capacity() const { return capacity_; }
    T& operator[](std::size_t i) const { return static_cast<T*>(slots_)[(head_ + i) % capacity_]; }
    void push_back(T value) {
        if (size_ == capacity_) pop_front();
        new (&(*this)[size_]) T(std::move(value));
        ++size_;
    }
    void pop_front() { (*this)[0].~T(), ++head_, --size_; }

private:
    void* slots_;
    std::size_t capacity_, head_ = 0, size_ = 0;
};

// Its elements never move.
template <class T> class Chain {
public:
    struct Node { Node* next; T value; long padding[2]; };
    struct iterator {
        Node* node;
        T& operator*() const { return node->value; }
        void operator++() { node = node->next; }
        bool operator!=(iterator other) const { return node != other.node; }
    };
    Chain() = default;
    Chain(Chain&& other) noexcept : first_(std::exchange(other.first_, nullptr)) {}
    ~Chain() { while (first_) delete std::exchange(first_, first_->next); }
    iterator begin() const { return {first_}; }
    iterator end() const { return {nullptr}; }
    template <class... Arguments> T& emplace_back(Arguments&&... arguments) {
        Node** last = &first_;
        while (*last) last = &(*last)->next;
        return (*last = new Node{nullptr, T(std::forward<Arguments>(arguments)...), {}})->value;
    }

private:
    Node* first_ = nullptr;
};

// It keeps a sum, so it must see each value.
class Tally {
public:
    const int* begin() const { return values_; }
    const int* end() const { return values_ + count_; }
    void push_back(int value) { values_[count_++] = value, sum_ += value; }
    int sum() const { return sum_; }

private:
    int values_[8], count_ = 0, sum_ = 0;
};

// Its elements have no address, and its methods have names of their own.
class Flags {
public:
    int length() const { return length_; }
    bool test(int at) const { return bits_ >> at & 1; }
    void append(bool bit) { bits_ |= unsigned(bit) << length_++; }

private:
    unsigned bits_ = 0;
    int length_ = 0;
};

template <class K, class V> class Table {
public:
    using Map = std::multimap<K, V>;
    Table() : map_(new Map) {}
    Table(Table&& other) : Table() { std::swap(map_, other.map_); }
    ~Table() { delete &map(); }
    auto begin() const { return map().begin(); }
    auto end() const { return map().end(); }
    auto find(const K& key) const { return map().lower_bound(key); }
    std::size_t size() const { return map().size(); }
    V& emplace(K key, V value) { return map().emplace(std::move(key), std::move(value))->second; }

private:
    Map& map() const { return *static_cast<Map*>(map_); }
    void* map_;
};

class Text {
public:
    Text(const char* text = "") : Text(text, std::strlen(text)) {}
    Text(const char* text, std::size_t size) : impl_(new std::string(text, size)) {}
    Text(const Text& other) : Text(other.data(), other.size()) {}
    Text& operator=(Text other) { return std::swap(impl_, other.impl_), *this; }
    ~Text() { delete &string(); }
    const char* data() const { return string().data(); }
    std::size_t size() const { return string().size(); }
    bool operator<(const Text& other) const { return string() < other.string(); }
    bool operator==(const Text& other) const { return string() == other.string(); }

private:
    std::string& string() const { return *static_cast<std::string*>(impl_); }
    void* impl_;
};

template <class T> class Maybe {
public:
    Maybe() = default;
    Maybe(Maybe&& other) { if (other) emplace(std::move(*other)); }
    ~Maybe() { if (is_set_) (**this).~T(); }
    explicit operator bool() const { return is_set_; }
    T& operator*() const { return *reinterpret_cast<T*>(bytes_); }
    void emplace(T value) { new (bytes_) T(std::move(value)), is_set_ = true; }

private:
    alignas(T) mutable unsigned char bytes_[sizeof(T)];
    bool is_set_ = false;
};

template <class T> class Box {
public:
    explicit Box(T* object = nullptr) : address_(object) {}
    Box(Box&& other) noexcept : address_(std::exchange(other.address_, nullptr)) {}
    Box& operator=(Box other) { return std::swap(address_, other.address_), *this; }
    ~Box() { delete operator->(); }
    T* operator->() const { return static_cast<T*>(address_); }

private:
    void* address_;
};

template <class T> class Share {
public:
    Share() = default;
    explicit Share(T* object) : object_(object), count_(new long(1)) {}
    Share(const Share& other) : object_(other.object_), count_(other.count_) { if (count_) ++*count_; }
    template <class U> Share(const Share<U>& other) : object_(other.object_), count_(other.count_) { if (count_) ++*count_; }
    Share& operator=(Share other) { return std::swap(object_, other.object_), std::swap(count_, other.count_), *this; }
    ~Share() { if (count_ && --*count_ == 0) delete object_, delete count_; }
    T* get() const { return object_; }
    long use_count() const { return count_ ? *count_ : 0; }

private:
    template <class> friend class Share;
    T* object_ = nullptr;
    long* count_ = nullptr;
};

template <class T> class Retain {
public:
    Retain(T* object = nullptr) : object_(object) { if (object_) ++object_->owners; }
    Retain(const Retain& other) : Retain(other.object_) {}
    Retain& operator=(Retain other) { return std::swap(object_, other.object_), *this; }
    ~Retain() { if (object_ && --object_->owners == 0) delete object_; }
    T* get() const { return object_; }

private:
    T* object_;
};

// It can be neither copied nor moved.
class Vault {
public:
    explicit Vault(int code) : code_(code), secret_(new std::string) {}
    Vault(const Vault&) = delete;
    ~Vault() { delete &secret(); }
    std::string& secret() const { return *static_cast<std::string*>(secret_); }
    bool opensWith(int code) const { return code == code_; }

private:
    int code_;
    void* secret_;
};

}  // namespace own
