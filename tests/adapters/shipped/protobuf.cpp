#include "protobuf.h"

#include <cmath>

#include "carried.h"

TEST_CASE("messages keep presence, bits and unknown fields") {
    for (int size : sizes) {
        Ledger it;
        for (int i = 0; i < size; ++i) {
            it.order.add_items()->set_name(word(i)), (*it.order.mutable_counts())[word(i)] = i;
            it.items.emplace_back().set_price(-0.0);
        }
        if (size) {
            it.order.set_discount(0), it.order.set_token("\xff");
            it.order.GetReflection()->MutableUnknownFields(&it.order)->AddVarint(99, 7);
            it.any = std::make_unique<shop::Order>(it.order), it.chosen = &it.items[1];
        }
        const auto copy = carried(it);
        CHECK(copy->order.DebugString() == it.order.DebugString() && copy->order.has_discount() == (size > 0));
        if (!size) continue;
        CHECK(has(copy->order.DebugString(), "99: 7") && std::signbit(copy->items[0].price()) && copy->chosen == &copy->items[1]);
        CHECK(dynamic_cast<shop::Order&>(*copy->any).DebugString() == it.order.DebugString());
    }
}

TEST_CASE("a message may be nested more deeply than the parser allows by default") {
    Ledger it;
    shop::Item* item = it.order.mutable_voucher();
    for (int i = 0; i < 150; ++i) item = item->mutable_part();
    CHECK(carried(it)->order.SerializeAsString() == it.order.SerializeAsString());
}

TEST_CASE("text that is not UTF-8 is refused, and so is a pointer into a message") {
    Ledger it;
    it.chosen = it.order.mutable_voucher();
    REFUSED(it, "chosen");
    it.chosen = it.order.add_items();
    REFUSED(it, "chosen");
    std::exchange(it.chosen, nullptr)->set_name("\xff");
    REFUSED(it, "UTF-8");
}

TEST_CASE("its containers stand alone") {
    for (int size : sizes) {
        Parts it;
        for (int i = 0; i < size; ++i) it.numbers.Add(i), it.items.Add()->set_name(word(i)), it.counts[word(i)] = i;
        const auto copy = carried(it);
        CHECK(listOf(copy->numbers) == listOf(it.numbers) && copy->items.size() == size && int(copy->counts.size()) == size);
        for (int i = 0; i < size; ++i) CHECK(copy->items[i].name() == word(i) && copy->counts.at(word(i)) == i);
    }
}
