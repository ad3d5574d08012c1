// Writes a stream of each of the first release's classes.
#include "before.h"

#include <ustream.h>

template <class T>
static void save(const char* name, const T& root) {
    (ustream::Uostream(std::filesystem::path(name)) << root).close();
}

int main() {
    Machine machine;
    machine.obsolete.reset(new Obsolete{{"a note"}, new Cog});
    machine.obsolete->spare->weight = 11;
    machine.title = "press", machine.count = -3, machine.ratio = 0.1f, machine.removed = 5;
    machine.mode = fast, machine.flags = Flags(bold | underlined);
    machine.readings = {1, 2, 3}, machine.fixed[1] = 8, machine.table = {{"key", 4}};
    machine.main = std::make_unique<Cog>(), machine.raw = new Cog;
    machine.main->maker = "Acme";
    machine.cogs.assign(2, std::make_shared<Cog>());
    machine.cogs[0]->teeth = 12, machine.teeth = &machine.cogs[0]->teeth;
    machine.shelf.reset(new Shelf{std::unique_ptr<Shelf>(new Shelf{nullptr, machine.obsolete->spare}), nullptr});
    machine.plain = 6, machine.box.content = 7, machine.either = "text", machine.timeout = std::chrono::seconds(2);
    save("machine.ust", machine);

    save("fits.ust", Narrowed{100});
    save("too-large.ust", Narrowed{5000000000});
    save("slow.ust", Switch{slow});
    save("spring.ust", Rack{std::make_unique<Spring>()});
    save("retyped.ust", Retyped{"text"});
    save("shared.ust", Pair{machine.cogs[0], machine.cogs[0]});
    Pointing pointing;
    pointing.pointer = &pointing.target;
    save("pointing.ust", pointing);
    save("owning.ust", Owning{3});
    save("crate.ust", Crate());
    save("ledger.ust", Ledger{7});
    save("reading.ust", Reading{{fast}});
}
