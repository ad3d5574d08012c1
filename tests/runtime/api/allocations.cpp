// Counts the calls of malloc that repeated calls on scalars make.
#include <metart.h>

#include <cstdio>

static long allocations = 0;

extern "C" void* __libc_malloc(std::size_t size);
extern "C" void* malloc(std::size_t size) noexcept {
    ++allocations;
    return __libc_malloc(size);
}

int main(int, char** argv) {
    metart::load(argv[1]);
    const metart::Object calls = metart::getClass("zoo::Calls").create();
    const metart::Object diamond = metart::getClass("zoo::Diamond").create();
    const metart::Method narrow = calls.klass().method("narrow");
    const metart::Field root = diamond.klass().field("root");
    const auto round = [&] {
        const long before = allocations;
        narrow.invoke(calls, short{1}), narrow.invoke(calls, 1L), calls.call("paint", 1), calls.call("larger", 1, 2);
        calls.call("borrowed").call("scaled"), diamond.call("rootValue");
        root.set(diamond, root.get(diamond).as<long>());
        return allocations - before;
    };
    const bool isCounted = round() > 0;
    std::printf("%s, then %ld\n", isCounted ? "some" : "none", round());
}
