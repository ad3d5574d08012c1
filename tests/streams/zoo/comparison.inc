// The comparison that `copyOf` relies on notices each kind of wrong copy.

// What it says of a copy of `Everything` that `spoil` has changed.
template <class Spoil>
static std::string faultAfter(Spoil spoil) {
    Everything original, copy;
    fill(original), fill(copy);
    spoil(copy, original);
    return GraphComparison::firstFault(original, copy);
}

#define NOTICES(fault, ...) CHECK(has(faultAfter([](Everything& copy, [[maybe_unused]] Everything& original) { __VA_ARGS__; }), fault))

TEST_CASE("the plain comparison notices a wrong copy") {
    CHECK(faultAfter([](Everything&, Everything&) {}).empty());
    NOTICES("values differ", copy.scalars.real = 0.0);
    NOTICES("values differ", copy.scalars.negative = 9);
    NOTICES("values differ", copy.session.store->counts["two"] = 3);
    NOTICES("values differ", copy.cache.none = copy.cache.order.begin());
    NOTICES("sizes differ", copy.session.store->queue.pop_back());
    NOTICES("sizes differ", copy.session.store->either = 1);
    NOTICES("leads elsewhere", --copy.session.cursors.end);
    NOTICES("leads elsewhere", ++copy.session.cursors.letter);
    NOTICES("leads elsewhere", copy.door.second = copy.door.first);
    NOTICES("leads elsewhere", copy.club.favourite = original.club.favourite);
    NOTICES("leads elsewhere", copy.club.favourite->parent.reset());
    NOTICES("leads elsewhere", copy.statics.field = &table[0].y);
    NOTICES("shares an object", copy.club.head = original.club.head);
}
