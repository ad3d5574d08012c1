import gc
import sys

import pytest

import metart


@pytest.fixture
def life(lib):
    return lib.life


def test_an_object_is_destroyed_once_when_dropped(life, destroyed):
    tracked = life.Tracked(1)
    assert metart.owns(tracked)
    del tracked
    assert destroyed == [1]


@pytest.mark.parametrize(
    "reach",
    [
        lambda owner: owner.own(),
        lambda owner: owner.mine,
        lambda owner: owner.cursor().next().at,
    ],
)
def test_a_result_keeps_its_receiver_alive(life, destroyed, reach):
    inner = reach(life.Owner())
    assert (inner.id, destroyed, metart.owns(inner)) == (0, [], False)
    del inner
    assert destroyed == [0]


@pytest.mark.parametrize("is_method", [True, False])
def test_a_filled_object_keeps_what_filled_it(life, destroyed, is_method):
    cursor = life.Cursor()
    (life.Owner.aim if is_method else life.aimAt)(life.Owner(), cursor)
    assert (cursor.at.id, destroyed) == (0, [])
    del cursor
    assert destroyed == [0]


def test_an_argument_that_is_stored_and_filled_ends_last(life, destroyed):
    visitor = life.Visitor()
    visitor.visit(life.Link(1))
    del visitor
    assert destroyed == [0, 1]


def test_a_swap_passes_on_what_was_kept(life):
    first, second = life.Label(), life.Label()
    first.set("ab" * 20)
    first.swap(second)
    del first
    assert second.text == "ab" * 20


MEGABYTE = 1 << 20


def test_raw_memory_that_nothing_points_to_is_let_go(life):
    mapped, data = life.Mapped(), b"A" * MEGABYTE
    references = sys.getrefcount(data)
    mapped.map(data)
    assert sys.getrefcount(data) == references + 1
    for number in range(30):
        mapped.map(bytes([66 + number]) * MEGABYTE)
    assert (sys.getrefcount(data), mapped.first()) == (references, chr(66 + 29))


def test_a_swap_passes_on_raw_memory(life):
    mapped, other = life.Mapped(), life.Mapped()
    mapped.map(bytes([66] * 2000))
    mapped.swap(other)
    for number in range(30):
        mapped.map(bytes([number]) * MEGABYTE)
    assert other.first() == "B"


@pytest.mark.parametrize(("kind", "size"), [("Chunks", MEGABYTE), ("HiddenChunks", 2000)])
def test_the_bytes_of_every_call_are_kept(life, kind, size):
    chunks = getattr(life, kind)()
    for number in range(40):
        chunks.feed(bytes([number]) * size)
    assert [chunks.last(at, size) for at in range(40)] == list(range(40))


def test_a_pointer_into_a_const_reference_keeps_it(life, destroyed):
    follower = life.Follower()
    follower.follow(life.Tracked(1))
    follower.glance(life.Tracked(2))
    assert (follower.id.value, destroyed) == (1, [2])
    del follower
    assert destroyed == [2, 1]


def test_a_pointer_into_a_temporary_keeps_it(life):
    follower = life.Follower()
    follower.name("ab" * 40).weigh([1.5] * 40)
    for number in range(20):
        follower.note(f"{number:40}")
    assert (follower.text, follower.weights[39]) == ("ab" * 40, 1.5)
    assert list(follower.notes) == [f"{number:40}" for number in range(20)]


def test_a_pointer_to_a_const_object_of_its_own_class_keeps_it(life, destroyed):
    first = life.Peer(1)
    first.meet(life.Peer(2))
    assert (first.other.tracked.id, destroyed) == (2, [])


def test_a_result_keeps_the_argument_that_it_refers_to(life, destroyed):
    first = life.first(life.Tracked(1), life.Tracked(2))
    assert (first.id, destroyed) == (1, [2])


@pytest.mark.parametrize("method", ["link", "give", "sink"])
def test_what_the_receiver_deletes_is_deleted_once(life, destroyed, method):
    owner = life.Owner()
    getattr(owner, method)(life.Tracked(1))
    children = owner.all()
    del owner
    assert (children[0].id, destroyed) == (1, [])
    del children
    assert destroyed == [1, 0]


def test_an_object_that_was_given_up_keeps_its_new_owner_alive(life, destroyed):
    owner, child = life.Owner(), life.Tracked(1)
    owner.link(child)
    del owner
    assert (child.id, destroyed, metart.owns(child)) == (1, [], False)
    del child
    assert destroyed == [1, 0]


def test_what_is_borrowed_outlives_the_receiver_and_is_destroyed(life, destroyed):
    owner = life.Owner()
    owner.watch(life.Tracked(1))
    owner.look(life.Tracked(2))
    assert destroyed == [2]
    del owner
    assert destroyed == [2, 0, 1]


def test_returns_owned(life, destroyed):
    owner = life.Owner()
    owner.make(1)
    assert destroyed == [1]


def test_a_pointer_field_keeps_its_target(life, destroyed):
    cursor = life.Cursor()
    cursor.at = life.Tracked(1)
    assert (cursor.at.id, destroyed) == (1, [])
    del cursor
    assert destroyed == [1]


def test_a_pointer_that_is_copied_out_of_a_struct_is_given_up(life, destroyed):
    owner, cursor = life.Owner(), life.Cursor()
    cursor.at = life.Tracked(1)
    owner.absorb(cursor)
    del cursor, owner
    assert destroyed == [1, 0]


def test_a_stored_reference_keeps_its_target(life, destroyed):
    user = life.User(life.Tracked(1))
    assert (user.used.id, destroyed) == (1, [])
    del user
    assert destroyed == [1]


def test_a_cycle_is_freed(life, destroyed):
    links = [life.Link(number) for number in range(3)]
    for number in range(3):
        links[number].next = links[number - 1]
    survivor = links[0]
    del links
    assert (survivor.next.next.tracked.id, destroyed) == (1, [])
    del survivor
    assert sorted(destroyed) == [0, 1, 2]


def test_a_long_chain_is_freed(life, destroyed):
    head = None
    for number in range(30_000):
        link = life.Link(number)
        link.next, head = head, link
    del link, head
    gc.collect()
    assert len(destroyed) == 30_000


def test_free_functions(life, destroyed):
    assert life.idOf(life.Tracked(1)) == 1
    life.destroy(life.Tracked(2))
    assert destroyed == [1, 2]


def test_text_that_the_library_keeps_stays_valid(life):
    by_method, by_field = life.Label(), life.Label()
    by_method.set("ab" * len("many"))
    by_field.text = "cd" * len("many")
    litter = [f"{number:08}" for number in range(1000)]
    assert (by_method.text, by_field.text, len(litter)) == ("abababab", "cdcdcdcd", 1000)


def test_a_unique_ptr_result_is_its_object(life, destroyed):
    unique, owner = life.makeUnique(1), life.Owner()
    assert isinstance(unique, life.Tracked)
    owner.sink(unique)
    del unique, owner
    life.makeUnique(2)
    assert destroyed == [1, 0, 2]


@pytest.mark.parametrize("make", ["makeShared", "Tracked"])
def test_a_shared_ptr_shares(life, destroyed, make):
    shared, sharers = getattr(life, make)(1), [life.Sharer(), life.Sharer()]
    sharers[0].keep(shared)
    sharers[1].shared = shared
    read = sharers[0].shared
    sharers[0].shared = None
    del shared, sharers
    assert (read.id, destroyed) == (1, [])
    del read
    assert destroyed == [1]
