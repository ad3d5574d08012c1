// A library that calls back in a loop.
#pragma once
#include <functional>

struct Item { int weight; };

struct Listener {
    virtual ~Listener();
    virtual int onNumber(int x);
    virtual int onItem(const Item& item);
    virtual int untouched(int x);
};

long callNumber(Listener& listener, int count);
long callItem(Listener& listener, int count);
long callUntouched(Listener& listener, int count);
long callFunction(const std::function<int(int)>& function, int count);
long callPointer(int (*function)(int), int count);

// The same overrides and callables, in C++.
Listener& nativeListener();
std::function<int(int)> nativeFunction();
int nativePointer(int x);
