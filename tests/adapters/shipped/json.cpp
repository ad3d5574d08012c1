#include "json.h"

#include <cmath>

#include "carried.h"

using nlohmann::json;

TEST_CASE("values keep their types and their bits") {
    Documents it;
    CHECK(carried(it)->sorted.is_null());
    it.ordered = nlohmann::ordered_json::parse(R"({"z": [1, -1, 1.0, 18446744073709551615, {}, [], [[]]], "a": {"y": null, "": true}})");
    it.sorted = {{"signed", 1}, {"unsigned", 1u}, {"zero", -0.0}, {"nan", std::nan("7")}, {std::string("\xff\0", 2), std::string("\0\xfe", 2)},
                 {"plain", json::binary({1, 2})}, {"typed", json::binary({}, 0)}, {"discarded", json(json::value_t::discarded)}};
    const auto copy = carried(it);
    CHECK(copy->ordered.dump() == it.ordered.dump() && copy->sorted.size() == it.sorted.size());
    json& sorted = copy->sorted;
    for (const auto& member : it.sorted.items()) CHECK(sorted.at(member.key()).type() == member.value().type());
    CHECK(sorted["signed"] == 1 && sorted["unsigned"] == 1 && std::signbit(sorted["zero"].get<double>()));
    CHECK(std::memcmp(sorted["nan"].get_ptr<double*>(), it.sorted["nan"].get_ptr<double*>(), sizeof(double)) == 0);
    CHECK(sorted[std::string("\xff\0", 2)] == std::string("\0\xfe", 2));
    CHECK(sorted["plain"].get_binary() == it.sorted["plain"].get_binary() && sorted["typed"].get_binary().has_subtype());
}

TEST_CASE("a deep document needs no deep stack") {
    Documents it;
    it.sorted = json::parse(std::string(20000, '[') + "7" + std::string(20000, ']'));
    const auto copy = carried(it);
    int depth = 0;
    const json* value = &copy->sorted;
    for (; value->is_array(); value = &value->front()) ++depth;
    CHECK(depth == 20000 && *value == 7);
}

TEST_CASE("a pointer to a member is refused") {
    Documents it;
    it.sorted = json::array({1});
    it.chosen = &it.sorted[0];
    REFUSED(it, "chosen");
}
