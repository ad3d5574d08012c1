#include "abseil.h"

#include "carried.h"

TEST_CASE("containers") {
    for (int size : sizes) {
        Containers it(size);
        for (int i = 0; i < size + 1; ++i) it.nodeMap[-i - 1] = "to be erased";
        for (int i = 0; i < size + 1; ++i) it.nodeMap.erase(-i - 1);
        for (int i = 0; i < size; ++i) {
            it.flatMap[word(i)].assign(i, i), it.nodeMap[i] = word(i), it.flatSet.insert(i), it.nodeSet.insert(word(i));
            it.treeMap[word(i)] = i, it.treeMultimap.emplace(i % 3, -i), it.treeSet.insert(i), it.treeMultiset.insert(i % 3);
            it.fixed[i] = it.noDefaults[i].text = word(i);
        }
        const auto copy = carried(it);
        CHECK(copy->flatMap == it.flatMap && copy->nodeMap == it.nodeMap && copy->flatSet == it.flatSet);
        CHECK(copy->nodeSet == it.nodeSet && copy->treeMap == it.treeMap && copy->treeMultimap == it.treeMultimap);
        CHECK(copy->treeSet == it.treeSet && copy->treeMultiset == it.treeMultiset);
        CHECK(copy->fixed == it.fixed && copy->noDefaults == it.noDefaults);
        CHECK(copy->flatSet.hash_function().salt == 17 && copy->treeSet.key_comp().isDescending);
        for (int i = 0; i < size; ++i) CHECK(copy->flatMap.erase(word(i)) == 1 && copy->treeMap.erase(word(i)) == 1);
    }
}

TEST_CASE("pointers lead into and out of elements") {
    Web it;
    for (int i = 0; i < 40; ++i) it.flat[i].name = it.tree[i].name = word(i);
    it.inlined.resize(2);
    it.flat[7].next = &it.tree[30], it.tree[30].next = &it.inlined[1], it.inlined[1].next = &it.flat[7];
    it.owned[&it.flat[9]].reset(new Link{"owned", &it.tree[0]});
    const auto copy = carried(it);
    CHECK(copy->flat[7].next == &copy->tree[30] && copy->tree[30].next == &copy->inlined[1]);
    CHECK(copy->inlined[1].next == &copy->flat[7] && copy->owned.at(&copy->flat[9])->next == &copy->tree[0]);
}

TEST_CASE("cords, statuses, optionals and variants") {
    for (int size : sizes) {
        Reply it;
        for (int i = 0; i < size; ++i) it.body.Prepend(absl::Cord(absl::string_view(std::string(i * 20 + 1, char(i)))));
        if (size) it.status = absl::NotFoundError(word(1)), it.note = word(2), it.id = word(3), it.body.SetExpectedChecksum(0);
        for (int i = 0; i < size; ++i) it.status.SetPayload(word(i), it.body.Subcord(0, i));
        const auto copy = carried(it);
        CHECK(copy->body == it.body && copy->body.ExpectedChecksum() == it.body.ExpectedChecksum());
        CHECK(copy->status == it.status && copy->note == it.note && copy->id == it.id);
    }
    Reply it;
    it.status = absl::Status(absl::StatusCode(99), "");
    CHECK(carried(it)->status.raw_code() == 99);
    const absl::Status taker = std::move(it.status);
    CHECK(carried(it)->status.ToString() == it.status.ToString());
}
