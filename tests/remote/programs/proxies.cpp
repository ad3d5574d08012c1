#include "depot.h"
#include "testing.h"

#include <metart/remote.h>

namespace {

metart::Remote connect() { return metart::connect(std::getenv("ADDRESS"), std::chrono::minutes(3)); }

}  // namespace

TEST_CASE("calls, fields and containers need no module") {
    const metart::Remote remote = connect();
    const metart::Proxy shelf = remote.create("depot::Shelf");
    const metart::Proxy gold = shelf.call("add", "gold", true);
    CHECK(gold.typeName() == "depot::Safe" && gold.call("weight").as<long>() == 100);
    gold.set("size", depot::Size::large);
    gold.set("spot", metart::Proxy::list(1, 2));
    CHECK(gold.get("size").as<depot::Size>() == depot::Size::large && gold.get("spot").get("y").as<int>() == 2);
    CHECK(remote.call("depot::overload", 1.f).as<std::string>() == "float");
    CHECK(remote.call("depot::isCold", depot::fragile | depot::cold).as<bool>());

    using Stock = std::map<std::string, int>;
    shelf.set("stock", Stock{{"tea", 1}});
    shelf.get("stock").setAt("rice", 2);
    CHECK(shelf.get("stock").as<Stock>() == Stock{{"rice", 2}, {"tea", 1}});
    const double loads[] = {1, 2.5};
    shelf.set("loads", loads);
    shelf.get("loads").push(4);
    CHECK(shelf.get("loads").size() == 3 && remote.call("depot::sum", shelf.get("loads")).as<double>() == 7.5);
    CHECK(remote.call("depot::mixed").as<std::pair<char, std::set<long>>>() == depot::mixed());
    CHECK(shelf.get("shown").isNull() && !shelf.get("limit").as<std::optional<int>>());

    int index = 9;
    CHECK(shelf.call("find", "gold", metart::out(index)).as<bool>() && index == 0);
    FAILS(shelf.call("find", "gold", index), METART_MISMATCH, "int&");
    FAILS(gold.call("weight").as<std::string>(), METART_MISMATCH, "100");
    FAILS(shelf.call("ad"), METART_NOT_FOUND, "did you mean `add`");
}

TEST_CASE("an exception brings its object, and a crash is reported") {
    const metart::Remote remote = connect();
    const metart::Proxy shelf = remote.create("depot::Shelf");
    shelf.set("room", 0);
    int room = -1;
    try {
        shelf.call("add", "tea");
    } catch (const metart::RemoteError& error) {
        CHECK(error.exceptionType() == "depot::Full" && error.exceptionWhat() == "the shelf is full");
        room = error.thrown().get("room").as<int>();
    }
    CHECK(room == 0);
    FAILS(remote.call("depot::crash"), METART_DISCONNECTED, "SIGABRT");
}

TEST_CASE("an observer gets each update") {
    const metart::Proxy shelf = connect().create("depot::Shelf");
    std::vector<std::string> seen;
    const metart::Subscription subscription = shelf.observe([&](const metart::Update& it) { seen.push_back(it.description); });
    shelf.call("add", "tea"), shelf.set("room", 3);
    while (seen.size() < 2) REQUIRE(metart::poll(std::chrono::minutes(3)) > 0);
    CHECK(seen == std::vector<std::string>{"1: call add(\"tea\")", "2: set room(3)"});
}

TEST_CASE("a graph goes by value, and an object is shared by its name") {
    metart::load(std::getenv("MODULE"));
    depot::Shelf ours;
    ours.add("tea").move(3, 4);
    const metart::Remote remote = connect();
    remote.send(ours).publish("shelf");
    CHECK(remote.call("depot::distance", ours[0].spot).as<int>() == 7);
    remote.close();
    FAILS(remote.create("depot::Shelf"), METART_DISCONNECTED, "closed");

    const metart::Remote other = connect();
    const metart::Proxy theirs = other.lookup("shelf");
    other.unpublish("shelf");
    theirs.call("add", "gold", true);
    CHECK(theirs.fetch<depot::Shelf>()->weights().size() == 2 && theirs.at(0).get("spot").as<depot::Spot>().y == 4);
}
