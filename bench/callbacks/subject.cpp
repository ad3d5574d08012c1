#include "subject.h"

Listener::~Listener() = default;
int Listener::onNumber(int) { return 0; }
int Listener::onItem(const Item&) { return 0; }
int Listener::untouched(int x) { return x; }

// Each call gives 1, unless the callback has not run.
template <class Call> static long repeat(int count, Call call) {
    long sum = 0;
    while (count--) sum += call();
    return sum;
}

long callNumber(Listener& it, int count) { return repeat(count, [&] { return it.onNumber(1); }); }
long callItem(Listener& it, int count) { return repeat(count, [&] { return it.onItem({1}); }); }
long callUntouched(Listener& it, int count) { return repeat(count, [&] { return it.untouched(1); }); }
long callFunction(const std::function<int(int)>& it, int count) { return repeat(count, [&] { return it(1); }); }
long callPointer(int (*it)(int), int count) { return repeat(count, [&] { return it(1); }); }

Listener& nativeListener() {
    static struct : Listener {
        int onNumber(int x) override { return x; }
        int onItem(const Item& item) override { return item.weight; }
    } listener;
    return listener;
}
std::function<int(int)> nativeFunction() { return [](int x) { return x; }; }
int nativePointer(int x) { return x; }
