"""Smart pointers that have adapters. `test_lifetimes.py` has the standard ones."""

import copy
import gc

import pytest
from conftest import shared_module

import metart


@pytest.fixture(scope="module")
def lib():
    header = ["python/tests/cpp/pointers.h", "--config", "python/tests/cpp/pointers.cfg"]
    return shared_module("module", "pointers", *header, "-isystem/usr/include/opencv4")


@pytest.fixture
def market(lib):
    yield lib.market
    gc.collect()
    assert lib.market.alive == 0


def test_a_shared_pointer_is_its_object_or_none(market):
    for _ in range(3):
        quote = market.quoteOf(2.5)
        assert type(quote) is market.Price and quote.owners() == 1 and market.alive == 1
        assert market.quoteOf(0) is None and market.valueOf(None) == -1


@pytest.mark.parametrize("maker", ["Price", "quoteOf"])
def test_an_object_converts_to_a_pointer_to_any_of_its_classes(market, maker):
    price = getattr(market, maker)(3)
    for _ in range(3):
        assert market.valueOf(price) == market.amountOf(price) == market.byReference(price) == 3
        assert market.observersOf(price) == 7 and price.owners() == 1
    with pytest.raises(TypeError, match="cannot share it"):
        market.byStandard(price)


def test_a_field_shares_its_object(market):
    book, price = market.Book(), market.Price(3)
    book.quote = price
    book.watched = price
    del price
    assert [book.current().amount for _ in range(3)] == [3, 3, 3] and book.isWatching()
    assert "amount = 3" in repr(book)
    assert copy.deepcopy(book).quote.amount == 3
    market.alive += 1  # A load runs no constructor.
    book.quote = None
    assert book.quote is None and market.alive == 0 and not book.isWatching()


def test_a_pointer_that_is_made_by_name_forwards_to_its_object(lib, market):
    pointer_to_quote = lib["boost::shared_ptr<market::Quote>"]
    pointer = pointer_to_quote(market.Price(3))
    assert pointer and pointer.value() == 3 == market.valueOf(pointer) == market.byReference(
        pointer
    )
    assert not pointer_to_quote()


def test_a_class_that_renames_the_standard_pointer_shares_with_it(market):
    for price in [market.Price(4), market.openCvQuote()]:
        assert market.byOpenCv(price) == market.byStandard(price) == 4


def test_an_object_that_counts_its_owners_is_never_without_one(market):
    leaf, tree = market.Leaf(), market.Tree()
    assert [leaf.countFromInside() for _ in range(3)] == [2, 2, 2]
    tree.root = leaf
    assert leaf.count == 2
    del leaf
    assert type(tree.root) is market.Leaf
    assert tree.rootNode().count == 1
    other = market.Tree()
    other.root = tree.rootNode()
    tree.raw = market.Leaf()
    gc.collect()
    assert tree.raw.count == 1
    assert tree.rootNode().count == 2
    with pytest.raises(TypeError, match="`new` has not made it"):
        tree.root = tree.embedded


def test_a_copy_counts_only_its_own_owners(market):
    leaf, tree = market.Leaf(), market.Tree()
    tree.root = leaf
    assert (leaf.count, copy.deepcopy(leaf).count) == (2, 1)
    market.alive += 1  # A load runs no constructor.
    leaf.next = leaf
    with pytest.raises(metart.StreamError):
        copy.deepcopy(leaf)
    leaf.next = None


def test_a_unique_pointer_is_taken_over(market):
    box, price = market.boxed(2), market.Price(3)
    assert box.amount == 2 and market.boxed(0) is None
    assert market.consume(box) == 2 and market.consume(price) == 3
    assert not box and market.alive == 0
    with pytest.raises(ReferenceError):
        price.value()


def test_open_cascade_frees_an_object_once():
    flags = ["-isystem/usr/include/opencascade", "-lTKernel", "-lTKMath", "-lTKG3d"]
    only = [f"--only={it}" for it in ["Geom_CartesianPoint", "Geom_Geometry", "Standard_Transient"]]
    lib = shared_module("module", "occt", "Geom_CartesianPoint.hxx", *only, *flags)
    point = lib.Geom_CartesianPoint(1, 2, 3)
    handle = lib["opencascade::handle<Geom_Geometry>"](point)
    twin = handle.Copy()
    assert (point.GetRefCount(), twin.GetRefCount(), twin.Y()) == (2, 1, 2)
    assert point.IsInstance(twin.DynamicType()) and metart.address(point.This())
    del point
    gc.collect()
    assert handle.Z() == 3 and handle.GetRefCount() == 1
