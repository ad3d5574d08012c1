"""Containers, strings and optionals that have adapters."""

import pickle

import numpy
import pytest
from conftest import shared_module

import metart


@pytest.fixture(scope="module")
def shop():
    stem = "python/tests/cpp/adapted"
    return shared_module("module", "adapted", f"{stem}.h", "--config", f"{stem}.cfg").shop


def test_arguments_and_results_are_python_values(shop):
    assert shop.doubled({"a": 1, "b": 2}) == {"a": 2, "b": 4}
    assert shop.same({3, 1}) == {1, 3} and shop.shout("hé") == "hé!"
    assert (shop.next(1), shop.next(None)) == (2, None)
    assert shop.repeats_of(shop.Stock()) == [(1, 10), (1, 11)]
    [item] = items = shop.items_of(shop.Stock())
    assert type(items) is list and item.name == "pen"


def test_fields_are_views(shop):
    stock = shop.Stock()
    assert stock.counts == [1, 2, 3] and stock.counts[-1] == 3 and stock.words == ["a", "b"]
    assert (stock.title, stock.offer, stock.codes) == ("stock", None, {7})
    stock.counts[0] = 5
    shop.add_one(stock.counts)
    stock.counts.append(9)
    stock.counts.sort()
    assert numpy.asarray(stock.counts).tolist() == [1, 2, 3, 5, 9]
    stock.words[1] = "c"
    stock.sizes = [shop.Size.large]
    stock.title, stock.offer = "new", shop.Item("ink", 3)
    stock.codes.add(7), stock.codes.add(8), stock.bag.append(7)
    copy = pickle.loads(pickle.dumps(stock))
    assert copy.words == ["a", "c"] and copy.sizes == [shop.Size.large]
    assert (copy.title, copy.offer.price, copy.codes, copy.bag) == ("new", 3, {7, 8}, [7, 7])
    assert copy.repeats[1] == (1, 11) and "pen" in copy.by_name and "ink" not in copy.by_name
    with pytest.raises(IndexError):
        stock.counts[5]
    with pytest.raises(KeyError):
        stock.by_name["ink"]


def test_an_element_follows_its_container(shop):
    stock = shop.Stock()
    first, pen = stock.items[0], stock.by_name["pen"]
    [listed] = stock.by_name.values()
    for number in range(50):
        stock.items.append(shop.Item("more", number))
        stock.by_name[f"a{number}"] = shop.Item("more", number)
    pen.price = 4
    assert (first.name, listed.price, stock.by_name["pen"].price) == ("pen", 4, 4)
    stock.items.clear(), stock.by_name.clear()
    for gone in first, pen, listed:
        with pytest.raises(ReferenceError, match="is gone"):
            _ = gone.name


def test_removing_is_refused_and_changes_nothing(shop):
    stock = shop.Stock()
    for change in stock.items.pop, lambda: stock.items.insert(0, shop.Item()):
        with pytest.raises(TypeError, match="assign a whole one"):
            change()
    assert [it.name for it in stock.items] == ["pen"]


def test_a_sequence_with_a_state_stays_an_object(shop):
    recent = shop.Stock().recent
    for number in range(3):
        recent.push_back(number)
    assert list(recent) == [1, 2] and len(recent) == 2 and recent[0] == 1


def test_a_class_of_the_library_keeps_its_methods(shop):
    shelf = shop.Shelf()
    shelf.put(shop.Item("pen", 2))
    shelf.push_back(shop.Item("ink", 3))
    shelf[0].price = 1
    assert [it.price for it in shelf] == [1, 3] and len(shelf) == shelf.count() == 2
    assert shop.total(shelf) == 4 and shop.total([shop.Item("cap", 9)]) == 9
    assert str(shop.Label("abc", 2)) == "ab"
    with pytest.raises(IndexError):
        shelf[2]


def test_entries_with_no_address_are_copied(shop):
    prices = shop.Prices()
    prices.set("pen", 2)
    assert dict(prices) == {"pen": 2}
    with pytest.raises(metart.Error, match="not laid out as pairs"):
        prices["pen"]


def test_a_list_means_nothing_to_a_class_with_only_a_stand_in(shop):
    with pytest.raises(TypeError, match="does not convert"):
        shop.Discount().share = []
