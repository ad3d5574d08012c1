// Prints the refusal, or else values from the copy.
#include "library.h"

#include <ustream.h>

#include <cstdio>

int main() try {
    auto concert = std::make_unique<Concert>();
    concert->poster.at(11, 19).blue = 9, concert->choir.at(4).pitch = 440;
    concert.reset(ustream::load<Concert>(ustream::dump(*concert)));
    std::printf("%d %d %g\n", concert->poster.at(11, 19).blue, concert->choir.at(4).pitch, concert->samples.sum());
} catch (const metart::Error& error) {
    std::puts(error.what());
    return 1;
}
