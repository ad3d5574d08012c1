// What each class of the zoo holds, for `copyOf` to compare.
#pragma once

#include "../graph_comparison.h"
#include "unsettled.h"

using namespace shapes;
using namespace unsettled;

inline std::string textOf(const char* text) { return text ? text : "(null)"; }

// Each key of the index, the position of its iterator in the list, and the position of `none`.
inline std::string positionsOf(const Cache& cache) {
    const auto position = [&](decltype(cache.order.begin()) at) { return std::to_string(std::distance(cache.order.begin(), at)); };
    std::string positions = position(cache.none);
    for (const auto& [key, at] : cache.index) positions += " " + std::to_string(key) + ":" + position(at);
    return positions;
}

inline std::string positionsOf(const Queue& queue) {
    std::string positions;
    for (const auto& mark : queue.marks) positions += " " + std::to_string(mark - queue.values.begin());
    return positions;
}

FIELDS(Point, it.x, it.y);
// A reference cannot bind to a bit-field, so those are converted.
FIELDS(Scalars, it.padded, it.real, it.wide, it.colour, +it.small, +it.negative, int(it.tint), it.grid, it.fixed, it.counter.load(),
       it.bits.to_string(), it.flags, it.wait.count(), it.wideText, it.member);
FIELDS(Item, it.name, it.partner);
FIELDS(Cursors, it.end, it.middle, it.letter, it.word, it.mapped, it.inOptional, it.inVariant, it.inDeque, it.position.operator->());
FIELDS(Store, it.items, it.text, it.counts, it.maybe, it.either, it.queue);
FIELDS(Session, it.cursors, follow(it.store));
FIELDS(Tail, it.item, it.items);
FIELDS(Cache, it.order, positionsOf(it));
FIELDS(Queue, it.values, positionsOf(it));
FIELDS(Hook, follow(it.next), follow(it.carrier));
FIELDS(Carrier, it.hook, it.load);
FIELDS(Ring, follow(it.hook));
FIELDS(Janus, it.Left::mark, it.Right::mark);
FIELDS(Door, it.first, it.second, it.janus, follow(dynamic_cast<const Janus*>(it.first)));
FIELDS(Nest, it.depth, follow(it.parent), it.children);
FIELDS(Link, it.index, follow(it.next));
FIELDS(Peer, it.name, it.parent, it.children);
FIELDS(Club, it.favourite, it.outsider, it.gone, it.head);
FIELDS(Alias, &it.number, &it.point, it.own, it.place);
FIELDS(Bag, static_cast<const std::vector<int>&>(it), it.label);
FIELDS(Cell<std::string>, it.value, it.other);
FIELDS(Pooled, it.value);
FIELDS(Aligned, it.value);
FIELDS(Heaps, it.pooled, it.aligned, it.row, it.cell, it.bag);
FIELDS(Square, it.corner);
FIELDS(Circle, it.label);
FIELDS(Bead, it.name);
FIELDS(Necklace, it.beads);
FIELDS(Figure, follow(dynamic_cast<const Square*>(&it)), follow(dynamic_cast<const Circle*>(&it)), follow(dynamic_cast<const Necklace*>(&it)));
FIELDS(Jewels, it.bead, it.holder);
FIELDS(Knot, it.value, it.text, it.place, it.knot, it.number, it.view, it.seen, it.figure, it.shared, it.weak, it.numbers, it.inner, it.listed,
       it.mapped, it.hashed, it.owned, it.choice);

FIELDS(Indexed, it.points, it.own);
FIELDS(Engine, it.power);
FIELDS(Plain, it.value);
FIELDS(Extended, it.value, it.more);
FIELDS(Exact, follow(it.plain), follow(static_cast<const Extended*>(it.extended)));
// A loaded literal lies in a pool, so only its text is compared.
FIELDS(Statics, it.link, it.field, it.function, textOf(it.literal), std::string(it.view));
FIELDS(Loose, it.text, it.numbers, it.rows, it.anything, it.array.get(), it.file, it.hidden, bool(it.callback), it.shared, it.first, it.second);
FIELDS(Numeric, it.whole);
FIELDS(Chain::Cell, it.value, follow(it.next));
FIELDS(Chain, follow(it.head));
// class.cfg skips `cache` and `hits`.
FIELDS(Settled, follow(it.matrix, it.rows * it.columns), it.rows, it.columns, textOf(it.name), follow(it.begin, it.end - it.begin),
       it.limit - it.begin, it.current, follow(it.words, it.wordCount), it.wordRoom, follow(it.count), follow(static_cast<const Point*>(it.user)),
       follow(it.data, it.size), it.small, follow(it.owned.get(), 2), it.argc, textOf(it.argv[0]), *reinterpret_cast<const Point*>(it.room),
       it.seconds);
FIELDS(Growing, follow(it.items, it.count), it.allocated);
FIELDS(Tagged, it.kind, follow(it.kind == Tagged::number ? &it.asNumber : nullptr), follow(it.kind == Tagged::text ? &it.asText : nullptr),
       follow(it.kind == Tagged::point ? it.asPoint : nullptr));
FIELDS(Pimpl, it.values);
FIELDS(Tangled, follow(it.engine));
FIELDS(Mended, follow(it.engine));
FIELDS(Secret, it.text());
FIELDS(Vault, it.secret, it.sorted, it.secrets);
FIELDS(Everything, it.scalars, it.session, it.cache, it.door, it.club, it.nest, it.knot, it.statics, it.settled, it.tagged, it.numeric, it.vault);
