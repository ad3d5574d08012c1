// Loads the first release's streams into the next one's classes.
#include "../copy_of.h"
#include "after.h"

template <class T>
static std::unique_ptr<T> load(const char* name) {
    std::unique_ptr<T> root;
    ustream::Uistream(std::filesystem::path(name)) >> root;
    return root;
}

TEST_CASE("fields load by name") {
    ustream::Uistream in(std::filesystem::path("machine.ust"));
    Machine machine;
    in >> machine;
    CHECK(machine.name == "press" && machine.count == -3 && machine.ratio == double(0.1f) && machine.owner == Machine().owner);
    CHECK(machine.mode == fast && machine.flags == (bold | underlined) && machine.readings == std::list<long>{1, 2, 3});
    CHECK(machine.fixed[1] == 8 && machine.fixed[2] == 0 && machine.table.at("key") == 4);
    const Gear& main = dynamic_cast<Gear&>(*machine.main);
    CHECK(main.maker == "Acme" && main.grade == 3 && main.wear == std::vector{1, 2} && machine.main.use_count() == 1 && machine.raw);
    CHECK(machine.cogs[0] == machine.cogs[1] && machine.teeth == &machine.cogs[0]->teeth && *machine.teeth == 12);
    CHECK(machine.plain == 6 && machine.box.content == 7 && machine.box.added == 9 && std::get<1>(machine.either) == "text");
    CHECK(machine.timeout.count() == 2000 && machine.total == 15);
    // The save reached this object first through a field that has since been removed.
    const std::unique_ptr<Part> spare(machine.shelf->above->spare);
    CHECK(spare->weight == 11);

    using Names = std::vector<std::string>;
    CHECK(in.dropped() == Names{"Machine::obsolete", "Machine::removed"});
    CHECK(in.defaulted() == Names{"Box<long>::added", "Gear::wear", "Machine::owner", "Machine::total", "Part::grade"});
}

TEST_CASE("a class with no default constructor gets empty fields") {
    const auto owning = load<Owning>("owning.ust");
    CHECK(owning->kept == 3 && owning->added.empty() && owning->box.added == 1);
}

TEST_CASE("a rename wins over an unchanged name") {
    const auto crate = load<Crate>("crate.ust");
    CHECK(crate->height == 1 && crate->depth == 2);
}

TEST_CASE("an added field leaves the bytes that it shares") { CHECK(load<Ledger>("ledger.ust")->id == 7); }

TEST_CASE("what cannot be kept is an error that names it") {
    CHECK(load<Narrowed>("fits.ust")->value == 100);
    FAILS(load<Narrowed>("too-large.ust"), METART_RANGE, "Narrowed::value", "5000000000");
    FAILS(load<Switch>("slow.ust"), METART_RANGE, "Switch::mode", "`slow`");
    FAILS(load<Rack>("spring.ust"), METART_NOT_FOUND, "Rack::part", "`Spring`", "was =");
    FAILS(load<Retyped>("retyped.ust"), METART_MISMATCH, "Retyped::value", "std::string");
    FAILS(load<Pair>("shared.ust"), METART_MISMATCH, "Pair::second", "owner");
    FAILS(load<Reading>("reading.ust"), METART_MISMATCH, "Reading");
    FAILS(load<Pointing>("pointing.ust"), METART_MISMATCH, "`int`", "Pointing");
}
