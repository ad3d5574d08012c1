import gc

import numpy
import pytest

import metart


@pytest.fixture
def store(lib):
    return lib.Store()


@pytest.fixture
def item(lib):
    def make(label):
        made = lib.Item()
        made.label = label
        return made

    return make


def test_a_vector_field_acts_as_a_list(store):
    weights = store.weights
    weights.append(4)
    weights.insert(0, 9)
    weights[1] = 8
    del weights[2]
    assert store.weights == [9, 8, 3, 4]
    assert (weights.pop(), weights[-1], weights[:2], 8 in weights) == (4, 3, [9, 8], True)
    weights.sort()
    weights[1:] = [5]
    store.weights += weights
    assert repr(weights) == "[3.0, 5.0, 3.0, 5.0]"
    for index in [4, -5]:
        with pytest.raises(IndexError):
            weights[index]


def test_maps_sets_and_arrays(store, item):
    store.byName["a"] = item("first")
    store.byName["a"].label += "!"
    assert {key: value.label for key, value in store.byName.items()} == {"a": "first!"}
    assert 3 not in store.byName
    with pytest.raises(KeyError):
        store.byName["b"]
    assert store.byName.pop("a").label == "first!"
    store.ids = {3, 1}
    store.ids.add(2)
    store.ids.discard(3)
    assert store.ids == {1, 2}
    store.grid[1] = 5
    assert (store.grid, store.code) == ([0, 5, 0], "abc")


def test_a_const_view_is_read_only(store):
    with pytest.raises(TypeError, match="const"):
        store.frozen().append(1)
    with pytest.raises(TypeError, match="const"):
        store.frozen()[0] = 5
    assert not numpy.asarray(store.frozen()).flags.writeable


def test_numpy_shares_the_memory_and_pins_it(lib, store):
    shared = numpy.asarray(store.weights)
    shared *= 2
    store.weights[0] = 7
    assert store.weights == list(shared) == [7, 4, 6]
    with pytest.raises(BufferError):
        store.weights.append(1)
    with pytest.raises(BufferError):
        store.weights = []
    del shared
    store.weights.append(1)
    orphan = numpy.asarray(lib.Store().weights)
    gc.collect()
    assert list(orphan) == [1, 2, 3]
    assert memoryview(lib.values.doubled([1, 2])).format == "i"


def test_an_element_follows_its_vector(store, item):
    store.items.append(item("first"))
    first, by_method = store.items[0], store.item(0)
    parts = [first.at, first.place()]
    first.marks.append(1)
    marks = first.marks
    store.items.extend(item("more") for _ in range(50))
    store.grow(1000)
    first.at.x = 5
    assert (by_method.label, [part.x for part in parts], marks) == ("first", [5, 5], [1])
    store.items = []
    for stale in [lambda: first.label, lambda: by_method.label, lambda: parts[1].x, marks.clear]:
        with pytest.raises(ReferenceError):
            stale()


def test_an_element_may_be_added_to_its_own_container(store, item):
    store.items.append(item("a label that is too long to lie in the string itself"))
    for _ in range(10):
        store.items.append(store.items[0])
    store.items.reverse()
    assert len({each.label for each in store.items}) == 1


def test_a_node_stays_itself_until_it_is_removed(store, item):
    store.queue = [item("a"), item("b")]
    store.byName = {"a": item("a"), "b": item("b")}
    for container, key, other in [(store.queue, 0, 1), (store.byName, "a", "b")]:
        removed, kept = container[key], container[other]
        del container[key]
        assert kept.label == "b"
        with pytest.raises(ReferenceError):
            _ = removed.label


def test_the_value_of_an_optional_is_gone_with_it(store, item):
    assert store.spare is None
    store.spare = item("a")
    spare = store.spare
    assert spare.label == "a"
    store.spare = None
    with pytest.raises(ReferenceError):
        _ = spare.label


def test_an_element_follows_a_container_of_the_library(lib):
    path = lib.Path()
    path.add((1, 2))
    first = path[0]
    for _ in range(100):
        path.add((0, 0))
    first.x = 7
    assert path[0].x == 7
    path.clear()
    with pytest.raises(ReferenceError):
        _ = first.x


def test_what_a_method_returned_is_gone_with_its_element(store, item):
    store.boxed = item("boxed")
    removed, kept = store.named("a"), store.named("b")
    boxed, by_field = store.boxedItem(), store.boxed
    kept.label = boxed.label
    del store.byName["a"]
    store.boxed = None
    assert kept.label == "boxed"
    store.byName.clear()
    for stale in [removed, kept, boxed, by_field]:
        with pytest.raises(ReferenceError):
            _ = stale.label


def test_a_reference_into_an_element_of_an_argument_is_that_part(lib):
    store = lib.Store()
    store.grow(2)
    store.items[1].at.x = 4
    place = lib.placeOf(store.items, 1)
    store.grow(100)
    assert (place.x, metart.address(place)) == (4, metart.address(store.items[1].at))


def test_a_vector_is_iterated_as_a_list_is(lib):
    store = lib.Store()
    for at, weight in enumerate(store.weights):
        if at < 2:
            store.weights[at + 1] += weight
    store.weights.extend(store.weights)
    assert store.weights == [1, 3, 6, 1, 3, 6]


def test_a_removed_element_is_not_mistaken_for_a_later_one(lib):
    store = lib.Store()
    store.byName = {"a": lib.Item(), "b": lib.Item()}
    removed, kept = store.byName["a"], store.byName["b"]
    del store.byName["a"]
    store.byName["c"] = lib.Item()
    assert kept.label == ""
    with pytest.raises(ReferenceError):
        _ = removed.label
