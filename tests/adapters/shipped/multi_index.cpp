#include "multi_index.h"

#include "carried.h"

TEST_CASE("every index keeps its order, also among equal keys") {
    for (int size : sizes) {
        Queue it;
        for (int i = 0; i < size; ++i) it.jobs.insert({i, i % 4, word(i % 3)});
        for (int i = size - 1; i >= 0; i -= 3) it.jobs.modify(it.jobs.find(i), [](Job& job) { job.priority ^= 1; });
        for (int i = size - 1; i >= 0; i -= 5) it.jobs.modify(it.jobs.find(i), [](Job& job) { job.owner = word(0); });
        it.jobs.get<4>().reverse();
        if (size) it.running = &*it.jobs.find(1);
        const auto copy = carried(it);
        auto& jobs = copy->jobs;
        CHECK(listOf(jobs.get<1>()) == listOf(it.jobs.get<1>()) && listOf(jobs.get<2>()) == listOf(it.jobs.get<2>()));
        CHECK(listOf(jobs.get<3>()) == listOf(it.jobs.get<3>()) && listOf(jobs.get<4>()) == listOf(it.jobs.get<4>()));
        CHECK(copy->running == (size ? &*jobs.find(1) : nullptr));
        for (int i = 0; i < size; ++i) CHECK(*jobs.get<2>().nth(i) == *it.jobs.get<2>().nth(i));
        for (int i = 0; i < size; ++i) CHECK(jobs.erase(i) == 1);
    }
}

TEST_CASE("keys may lie behind pointers") {
    Recent it;
    for (int i = 0; i < 9; ++i) it.jobs.push_front(it.newest = std::make_shared<Job>(Job{i, i % 2, word(i)}));
    const auto copy = carried(it);
    const auto isSame = [](const auto& left, const auto& right) { return *left == *right; };
    CHECK(std::equal(it.jobs.begin(), it.jobs.end(), copy->jobs.begin(), copy->jobs.end(), isSame));
    CHECK(std::equal(it.jobs.get<1>().begin(), it.jobs.get<1>().end(), copy->jobs.get<1>().begin(), isSame));
    CHECK(copy->newest == copy->jobs.front() && copy->newest.use_count() == 2);
}

TEST_CASE("a comparator that has state is refused") {
    Directed it;
    it.numbers.push_back(1);
    REFUSED(it, "Directed", "has state");
}
