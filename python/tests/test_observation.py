"""Lifetimes in a library whose header gives no hint of them."""

import copy
import gc
import random

import numpy
import pytest
from conftest import shared_module

import metart

PLACES = ["pimpl", "closure", "aligned", "middle", "tagged", "mapped", "variable", "threadLocal"]


@pytest.fixture(scope="session")
def blackbox():
    stem = "python/tests/cpp/blackbox"
    sources = [f"{stem}.h", f"{stem}.cpp", "--config", f"{stem}.cfg"]
    return shared_module("module", "blackbox", *sources).box


@pytest.fixture
def box(blackbox):
    """The library, which must end the test with no use of an object that is gone."""
    gc.collect()
    yield blackbox
    gc.collect()
    assert blackbox.Token.faults() == 0


@pytest.fixture
def alive(box):
    """How many tokens of this test survive a collection."""
    before = box.Token.alive()

    def count():
        gc.collect()
        return box.Token.alive() - before

    return count


@pytest.mark.parametrize("place", PLACES)
def test_an_object_lives_while_a_hidden_pointer_leads_to_it(box, alive, place):
    vault = box.Vault(getattr(box.Vault, place))
    vault.a(box.Token())
    assert (alive(), vault.token()) == (1, 1)
    del vault
    assert alive() == 0


@pytest.mark.parametrize("place", PLACES)
def test_texts_and_buffers_live_while_a_hidden_pointer_leads_to_them(box, place):
    vault, other = box.Vault(getattr(box.Vault, place)), box.Vault(box.Vault.pimpl)
    for give in box.Vault.b, box.Vault.c:
        for number in range(3):
            give(vault, f"{number:60}")
            give(other, f"{number + 1:60}")
            gc.collect()
            assert vault.text() == f"{number:60}"
    for give, numbers in (vault.d, numpy.array), (vault.d, list), (vault.e, list):
        give(numbers([1.0, 2.5] * 200))
        gc.collect()
        assert vault.number() == 2.5


def test_an_object_is_destroyed_once_the_pointer_is_cleared(box, alive):
    vault = box.Vault(box.Vault.pimpl)
    vault.a(box.Token())
    vault.g()
    assert alive() == 0


def test_an_argument_that_is_not_kept_is_destroyed_when_dropped(box):
    vault, before = box.Vault(box.Vault.pimpl), box.Token.alive()
    vault.f(box.Token())
    box.inspect(box.Token())
    assert box.Token.alive() == before


def test_a_constructor_may_hand_out_its_own_object(box, alive):
    source = box.Source()
    for _ in range(3):
        box.Listener(source)
        box.Plugin()
    assert (alive(), source.fire(), box.Plugin.sum()) == (4, 3, 21)
    del source
    assert alive() == 0


def test_a_receiver_may_queue_itself(box, alive):
    for _ in range(3):
        kept = box.Job()
        kept.a()
        box.Job().a()
        assert (alive(), box.drain(), alive()) == (2, 2, 0)
        with pytest.raises(ReferenceError, match="deleted"):
            kept.a()


@pytest.mark.parametrize(
    "link",
    [
        lambda box, parent: box.Branch(parent),
        lambda box, parent: (child := box.Branch(), parent.a(child))[0],
        lambda box, parent: (child := box.Branch(), child.b(parent))[0],
    ],
)
def test_a_tree_is_destroyed_once_from_its_root(box, alive, link):
    branches = [box.Branch()]
    for parent in [0, 0, 1, 3, 4, 2]:
        branches.append(link(box, branches[parent]))
    leaf = branches[5]
    del branches
    assert (alive(), leaf.token.touch()) == (7, 1)
    del leaf
    assert alive() == 0


def test_a_cycle_with_an_unknown_owner_is_never_destroyed_twice(box):
    branches = [box.Branch() for _ in range(5)]
    for child in range(4):
        branches[child].b(branches[child + 1])


def test_what_the_library_deletes_raises(box, alive):
    parent, alone = box.Branch(), box.Branch()
    gone = [box.Branch(parent), parent.d(), alone]
    gone += [it.token for it in gone]
    parent.c()
    alone.f()
    for each in gone:
        with pytest.raises(ReferenceError):
            metart.address(each)
    assert alive() == 1


def test_an_object_that_comes_back_in_a_unique_ptr_has_one_owner(box, alive):
    parent, child = box.Branch(), box.Branch()
    parent.a(child)
    again = parent.e()
    del parent, again
    assert (alive(), child.token.touch()) == (1, 1)
    del child
    assert alive() == 0


def test_a_cleared_unique_ptr_leaves_a_reference_error(box, alive):
    owner, tokens = box.Owner(), [box.Token(), box.Token()]
    owner.one = tokens[0]
    owner.many.append(tokens[1])
    assert box.viaUnique(owner.one) == 1
    tokens += [owner.one, owner.many[0]]
    owner.one = None
    owner.many.clear()
    for token in tokens:
        with pytest.raises(ReferenceError):
            token.touch()
    assert alive() == 0


def test_a_weak_ptr_keeps_nothing(box, alive):
    owner, token = box.Owner(), box.Token()
    with pytest.raises(TypeError, match="shared_ptr"):
        box.viaWeak(token)
    owner.share = token
    owner.weak = owner.share
    owner.share = None
    assert (box.viaWeak(token), owner.expired()) == (1, False)
    del token
    assert (alive(), owner.expired()) == (0, True)


@pytest.mark.parametrize(
    "make", ["readerOf", "sharedReaderOf", "readersOf", "owning", "byAttribute", "byRule"]
)
def test_a_result_keeps_the_argument_that_it_points_to(box, alive, make):
    for _ in range(2):
        reader = getattr(box, make)(box.Token())
        reader = reader[0] if isinstance(reader, list) else reader
        assert (alive(), reader.read()) == (1, 1)
        del reader
        assert alive() == 0


def test_a_factory_may_take_its_argument_into_a_shared_ptr(box, alive):
    token = box.shared(box.Token())
    assert (alive(), token.touch()) == (1, 1)
    del token
    assert alive() == 0


def test_class_cfg_can_say_that_an_argument_is_kept(box, alive):
    locker = box.Locker()
    locker.a(box.Token())
    assert (alive(), locker.masked.read()) == (1, 1)
    del locker
    assert alive() == 0


@pytest.mark.parametrize("delete", [lambda box, it: it.a(), lambda box, it: box.dispose(it)])
def test_an_object_from_a_pool_is_deleted_once(box, alive, delete):
    pooled = box.Pooled()
    delete(box, pooled)
    with pytest.raises(ReferenceError):
        pooled.a()
    del pooled
    assert alive() == 0


def test_loops_over_temporaries_keep_few(box):
    owner, vault, before = box.Owner(), box.Vault(box.Vault.pimpl), box.Token.alive()
    for number in range(10_000):
        owner.raw, owner.title = box.Token(), f"step {number}"
        vault.a(box.Token())
        box.inspect(box.Token())
    assert box.Token.alive() - before < 5000
    assert (owner.title, owner.raw.touch(), vault.token()) == ("step 9999", 1, 1)


def test_a_leftover_pointer_to_a_python_object_keeps_nothing(box, alive):
    """Padding that was copied from the stack may hold one."""
    owner, number = box.Owner(), random.random()
    owner.leftover = id(number)
    for _ in range(20):
        owner.raw = box.Token()
        owner.raw = None
    assert alive() == 0


def test_a_small_new_block_holds_no_old_addresses(box):
    assert [box.leftoversInNewBlock(size) for size in (8, 24, 100, 1024)] == [0, 0, 0, 0]


def test_a_chain_of_results_keeps_only_the_last(box, alive):
    image = box.Image(1 << 16)
    for _ in range(100):
        image = image.darker()
    assert alive() == 1
    assert len(copy.copy(image).pixels()) == (1 << 16) - 1


def test_a_large_graph_is_destroyed(box, alive):
    choose, vertices = random.Random(1).choice, [box.Vertex() for _ in range(3000)]
    for _ in range(9000):
        choose(vertices).a(choose(vertices))
    del vertices
    assert alive() == 0


def test_a_bytearray_can_be_resized_after_a_call(box):
    data = bytearray(4)
    for size in range(4, 300):
        box.fill(data, size)
        data.append(0)
    assert data == b"x" * 299 + b"\0"
