#include "by_layout.h"

#include <cstdlib>

#include "carried.h"

static void check(const ByLayout& it) {
    ByLayout wanted;
    fill(wanted);
    CHECK(it.map == wanted.map && it.twin == wanted.twin && it.noMap.isEmpty() && it.maps == wanted.maps);
    CHECK(it.some == wanted.some && !it.none && it.inside == &*it.some);
    CHECK(it.bits == wanted.bits && it.medium == wanted.medium && it.json == wanted.json);
    CHECK(it.first == it.second && it.first->value == 4 && it.first->use_count() == 2);
    CHECK(it.text.isNull() && it.queue.isEmpty() && it.vector.empty() && !it.shared);
}

// What users have saved must load with every later release. Never write this sample again.
TEST_CASE("a stream that holds these classes by their fields loads, and can be saved again") {
    const auto old = loadFile<ByLayout>(std::getenv("SAMPLES") + std::string("/by_layout.ust"));
    check(*old);
    check(*carried(*old));
    old->map[3] = "three", old->queue.enqueue(1), old->vector.push_back(1);
    CHECK(old->twin.size() == 2);
}
