#include "boost_containers.h"

#include "carried.h"

TEST_CASE("sequences") {
    for (int size : sizes) {
        Sequences it;
        for (int i = 0; i < size; ++i) {
            it.vector.push_back(i), it.noDefaults.emplace_back(word(i)), it.small.push_back(word(i));
            it.fixed.push_back(word(i)), it.stable.push_back(i), it.deque.push_front(i), it.slist.push_front(i);
            it.list.emplace_back(word(i).c_str()), it.text.push_back(char(i)), it.ring.push_back(word(i));
            it.tightRing.push_back(i);
        }
        const auto copy = carried(it);
        CHECK(copy->vector == it.vector && copy->noDefaults == it.noDefaults && copy->small == it.small);
        CHECK(copy->fixed == it.fixed && copy->stable == it.stable && copy->deque == it.deque);
        CHECK(copy->slist == it.slist && copy->list == it.list && copy->text == it.text);
        CHECK(copy->ring == it.ring && copy->ring.capacity() == 5);
        CHECK(copy->tightRing == it.tightRing && copy->tightRing.capacity().capacity() == 50);
        CHECK(copy->tightRing.capacity().min_capacity() == 3);
        for (int i = 0; i < 9; ++i) copy->small.push_back(word(i)), copy->ring.push_back(word(i));
        CHECK(copy->small.back() == word(8) && copy->ring.front() == word(4));

        const Sequences taker = std::move(it);
        const auto emptied = carried(it);
        CHECK(emptied->vector.empty() && emptied->deque.empty() && emptied->ring.capacity() == 0);
    }
}

TEST_CASE("maps and sets keep their functors and the order of equal keys") {
    for (int size : sizes) {
        Tables it;
        it.set = decltype(it.set)(Direction{true});
        it.flatSet = decltype(it.flatSet)(Direction{true});
        it.hashSet = decltype(it.hashSet)(0, Salted{17});
        it.hashMap.max_load_factor(0.25f);
        for (int i = 0; i < size; ++i) {
            it.map[word(i)].assign(i, i), it.multimap.emplace(i % 3, -i), it.flatMap[i] = word(i);
            it.flatMultimap.emplace(i % 3, -i), it.set.insert(i), it.multiset.insert(i % 3), it.flatSet.insert(i);
            it.flatMultiset.insert(i % 3), it.hashMap[word(i)] = i, it.hashMultimap.emplace(i % 3, -i);
            it.hashSet.insert(i), it.hashMultiset.insert(i % 3);
        }
        const auto copy = carried(it);
        CHECK(copy->map == it.map && copy->multimap == it.multimap && copy->flatMap == it.flatMap);
        CHECK(copy->flatMultimap == it.flatMultimap && copy->set == it.set && copy->multiset == it.multiset);
        CHECK(copy->flatSet == it.flatSet && copy->flatMultiset == it.flatMultiset && copy->hashMap == it.hashMap);
        CHECK(copy->hashMultimap == it.hashMultimap && copy->hashSet == it.hashSet && copy->hashMultiset == it.hashMultiset);
        CHECK(copy->set.key_comp().isDescending && copy->flatSet.key_comp().isDescending);
        CHECK(copy->hashSet.hash_function().salt == 17 && copy->hashMap.max_load_factor() == 0.25f);
        const auto before = it.hashMultimap.equal_range(1), after = copy->hashMultimap.equal_range(1);
        CHECK(std::equal(before.first, before.second, after.first, after.second));
    }
}

static std::vector<Link*> linksOf(Web& web) {
    return {&web.small[1], &web.deque[1], &web.list.back(), &web.stable[1], &web.ring[1], &web.flatMap.at(2),
            &std::next(web.hashed.find(7))->second, web.owned[1].get()};
}

TEST_CASE("pointers lead into and out of elements") {
    Web web;
    for (int i = 0; i < 3; ++i) {
        const Link link{word(i)};
        web.small.push_back(link), web.deque.push_back(link), web.list.push_back(link), web.stable.push_back(link);
        web.ring.push_back(link), web.flatMap[i] = link, web.hashed.emplace(7, link);
        web.owned.push_back(std::make_unique<Link>(link));
    }
    const auto links = linksOf(web);
    for (std::size_t i = 0; i < links.size(); ++i) links[i]->next = links[(i + 1) % links.size()];
    web.chosen.insert(links[2]);
    const auto copy = carried(web);
    const auto copied = linksOf(*copy);
    for (std::size_t i = 0; i < links.size(); ++i)
        CHECK(copied[i]->next == copied[(i + 1) % links.size()] && copied[i]->name == links[i]->name);
    CHECK(copy->chosen.count(copied[2]) == 1);
}

TEST_CASE("an iterator to a node is refused") {
    Cursor cursor{{1, 2}, {}};
    cursor.at = cursor.list.begin();
    REFUSED(cursor, "at");
}

TEST_CASE("an allocator that has state is refused") {
    const Arena arena{decltype(Arena::numbers)(20, 1, Tagged<int>(5))};
    REFUSED(arena, "numbers");
}

TEST_CASE("a field changes from a standard class and back") {
    const Standard standard{{1, 2, 3}, word(1), {{"one", 1}, {"two", 2}}};
    const auto boosted = changed<Boosted>(standard);
    CHECK(listOf(boosted->numbers) == standard.numbers && boosted->numbers.full());
    CHECK(boosted->text.c_str() == word(1) && boosted->table.at("two") == 2);
    const auto back = changed<Standard>(*boosted);
    CHECK(back->numbers == standard.numbers && back->text == standard.text && back->table == standard.table);
}
