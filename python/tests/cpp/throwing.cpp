#include "throwing.h"

#include <system_error>

namespace throwing {

Upset::~Upset() = default;
Ruled::~Ruled() = default;

namespace {

struct Padding {
    virtual ~Padding() = default;
    long words[3] = {};
};
struct Hidden : Padding, DiskTrouble {
    Hidden() : DiskTrouble(28) {}
};

}  // namespace

void fail(const std::string& how) {
    if (how == "syntax") throw BadSyntax();
    if (how == "disk") throw DiskTrouble(5);
    if (how == "hidden") throw Hidden();
    if (how == "upset") throw Upset();
    if (how == "vague") throw Vague();
    if (how == "streamed") throw Streamed();
    if (how == "counted") throw Counted();
    if (how == "short") throw std::string("full");
    if (how == "long") throw std::string(40, 'x');
    if (how == "literal") throw "no room";
    if (how == "integer") throw 42;
    if (how == "real") throw 2.5;
    if (how == "system") throw std::system_error(std::make_error_code(std::errc::io_error));
    if (how == "memory") throw std::bad_alloc();
}

}  // namespace throwing
