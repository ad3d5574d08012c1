import copy
import pickle

import pytest

import metart


def through_pickle(value):
    return pickle.loads(pickle.dumps(value))


def through_dumps(value):
    return metart.loads(metart.dumps(value))


@pytest.mark.parametrize("duplicate", [through_dumps, through_pickle, copy.copy, copy.deepcopy])
def test_a_copy_is_equal_and_independent(lib, duplicate):
    store = lib.Store()
    store.grow(2)
    store.items[1].label = "second"
    other = duplicate(store)
    assert metart.equal(store, other)
    other.items[1].label = "changed"
    assert store.items[1].label == "second"
    assert not metart.equal(store, other)
    assert duplicate(store.weights) == [1, 2, 3]
    assert type(duplicate(lib.geo.Square(2).asShape())) is lib.geo.Square


def test_classes_enums_and_functions_pickle_by_name(lib):
    for named in [lib.geo.Point, lib.geo.Color.green, lib.geo.Color, lib]:
        assert through_pickle(named) is named
    assert through_pickle(lib.geo.span)(1) == 9
    assert through_pickle(lib.geo.Square(3).area)() == 9
    assert through_pickle(lib.values.doubled([1])) == [2]


def test_a_python_subclass_keeps_its_attributes(lib):
    class Tile(lib.geo.Square):
        pass

    tile = Tile(2)
    tile.tags = ["blue"]
    other = copy.deepcopy(tile)
    assert (type(other), other.area(), other.tags) == (Tile, 4, ["blue"])
    assert other.tags is not tile.tags


def test_failures_name_the_cause(lib):
    with pytest.raises(metart.StreamError, match="anything"):
        pickle.dumps(lib.life.Unsaveable())
    with pytest.raises(metart.StreamError):
        metart.loads(metart.dumps(lib.geo.Point())[:-1])
    with pytest.raises(TypeError):
        metart.dumps(3)
