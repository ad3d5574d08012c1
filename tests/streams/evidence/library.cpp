#define IN_LIBRARY
#include "library.h"

#include <cstdlib>
#include <numeric>

void* allocate(std::size_t size) { return ::operator new(size); }
void release(void* block) { ::operator delete(block); }

Picture::Picture(int across, int down) : extent_{across, down}, pixel_(new Pixel[across * down]()) {}
Picture::~Picture() { delete[] pixel_; }
Pixel& Picture::at(int x, int y) { return pixel_[y * extent_.across + x]; }

Voice::~Voice() = default;
Choir::Choir(int size) : size_(size), voice_(new Voice[size]) {}
Choir::~Choir() { delete[] voice_; }
Voice& Choir::at(int index) { return voice_[index % size_]; }

Samples::Samples(int count) : first_(new double[count]), last_(first_ + count) { std::iota(first_, last_, 1); }
Samples::~Samples() { delete[] first_; }
double Samples::sum() const { return std::accumulate(first_, last_, 0.0); }

static const std::unique_ptr<Leaf> sentinel(new Leaf{});
Leaf* const Index::nil = sentinel.get();
Index::Index() : root_(nil) {}
Index::~Index() { clear(root_); }
void Index::add(int key) {
    Leaf** at = &root_;
    while (*at != nil) at = key < (*at)->key ? &(*at)->left : &(*at)->right;
    *at = new Leaf{nil, nil, key};
}
int Index::size() const { return count(root_); }
int Index::count(const Leaf* leaf) { return leaf == nil ? 0 : 1 + count(leaf->left) + count(leaf->right); }
void Index::clear(Leaf* leaf) {
    if (leaf != nil) clear(leaf->left), clear(leaf->right), delete leaf;
}

void Pool::add(long value) { cells.push_back({cells.empty() ? nullptr : &cells.back(), value, 0}); }

int Counted::live = 0;
void* Counted::operator new(std::size_t size) { return ++live, static_cast<char*>(std::malloc(size + 16)) + 16; }
void Counted::operator delete(void* object) { --live, std::free(static_cast<char*>(object) - 16); }

Handle* makeHandle() { return static_cast<Handle*>(std::calloc(2, sizeof(Handle))) + 1; }
void std::default_delete<Handle>::operator()(Handle* handle) const { std::free(handle - 1); }

namespace {
struct Twin : Voice {
    double weight = 2.5;
};
}  // namespace
Voice* makeTwin() { return new Twin; }
