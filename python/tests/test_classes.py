import enum
import inspect
import pydoc
import threading

import pytest

import metart


def test_isinstance_follows_the_hierarchy(lib):
    square = lib.geo.Square(2)
    assert isinstance(square, lib.geo.Shape)
    assert issubclass(lib.geo.Square, lib.geo.Named)
    assert not isinstance(square, lib.geo.Point)
    assert lib.geo.areaOf(square) == lib.geo.Shape.area(square) == 4


def test_a_returned_pointer_has_its_dynamic_class(lib):
    square = lib.geo.Square(2)
    shape = square.asShape()
    assert type(shape) is lib.geo.Square
    assert shape == square
    assert len({shape, square, lib.geo.Square(2)}) == 2
    assert metart.address(shape) == metart.address(square)


def test_fields_are_attributes(lib):
    square = lib.geo.Square(2)
    square.side, square.name, square.centre_.x = 3, "tile", 7
    assert (square.area(), square.name, square.centre().x) == (9, "tile", 7)
    style = lib.geo.Square.Style()
    style.width = 7
    with pytest.raises(OverflowError):
        style.width = 8
    assert style.width == 7


def test_a_misspelt_name_is_an_error_with_a_hint(lib):
    square = lib.geo.Square(2)
    with pytest.raises(AttributeError, match="did you mean `side`"):
        square.sdie = 3
    with pytest.raises(AttributeError, match="sdie"):
        _ = square.sdie
    with pytest.raises(AttributeError, match="did you mean `Square`"):
        _ = lib.geo.Sqare
    with pytest.raises(AttributeError, match="did you mean `made`"):
        lib.geo.Shape.mdae = 3
    with pytest.raises(AttributeError, match="did you mean `precision`"):
        lib.geo.precison = 3


def test_const_cannot_be_written_through(lib):
    square = lib.geo.Square(2)
    with pytest.raises(TypeError, match="const"):
        square.centre().x = 1
    with pytest.raises(TypeError, match="const"):
        square.centre().shift()
    with pytest.raises(TypeError, match="const"):
        square.corners = 5
    with pytest.raises(TypeError, match="const"):
        lib.geo.half = 1
    assert (square.centre().x, square.corners, lib.geo.half) == (0, 4, 0.5)


def test_keyword_and_default_arguments(lib):
    point = lib.geo.Point(y=2, x=1)
    point.shift().shift(dy=5)
    assert (point.x, point.y) == (3, 7)
    assert lib.geo.span(4) == lib.geo.span(to=7, from_=1) == 6
    with pytest.raises(TypeError, match="dz"):
        point.shift(dz=1)
    with pytest.raises(TypeError, match=r"shift\(double dx"):
        point.shift("far")


def test_static_members_and_globals(lib):
    lib.geo.Shape.made = 10
    square = lib.geo.Square(1)
    assert lib.geo.Square.made == square.made == 11
    assert lib.geo.Shape.twice(2) == square.twice(2) == 4
    lib.geo.precision = 8
    assert lib.geo.precision == lib.geo.currentPrecision() == 8


def test_enums(lib):
    geo = lib.geo
    assert issubclass(geo.Color, enum.Enum)
    assert geo.next(geo.Color.red) is geo.Color.green
    assert geo.left is geo.Side.left
    assert geo.Square.angular is geo.Shape.Kind.angular
    assert (geo.None_, geo.dimensions) == (4, 2)
    assert geo.sides(geo.left | geo.right) == geo.both() == 3
    assert repr(geo.both()) == "Side(3)"
    with pytest.raises(TypeError):
        geo.next(geo.left)
    with pytest.raises(ValueError, match="77"):
        geo.sides(77)


def test_values_with_no_operator_are_compared_by_their_fields(lib):
    first, second = lib.life.Date(), lib.life.Date()
    assert first == second
    second.day = 2
    assert first != second
    with pytest.raises(TypeError, match="unhashable"):
        hash(first)


def test_what_stands_for_a_pointer_is_compared_by_address(lib):
    first, second = lib.life.Owner(), lib.life.Owner()
    assert first.own() == first.mine != second.own()
    assert len({first.own(), first.mine, second.own()}) == 2


def test_operators(lib):
    point = same = lib.geo.Point(1, 2)
    assert point + point == 2 * point == lib.geo.Point(2, 4)
    assert -point != point
    assert point != "point"
    assert -point < point
    assert point > -point
    point += point
    assert point is same
    assert same.y == 4
    assert point
    assert not lib.geo.Point()
    assert lib.Countdown()(4) == 7
    with pytest.raises(TypeError):
        point * 2


def test_len_indexing_and_iteration(lib):
    path = lib.Path()
    path.add(lib.geo.Point(1, 0))
    path.add((2, 0))
    path[0] = lib.geo.Point(5, 0)
    assert (len(path), path[-1].x, [step.x for step in path]) == (2, 2, [5, 2])
    with pytest.raises(IndexError):
        path[2]
    assert list(lib.Countdown()) == [3, 2, 1]
    assert list(lib.Words()) == ["a", "b"]


def test_aliases_and_templates(lib):
    assert lib.geo.Position is lib.geo.Point is lib["geo::Point"]
    assert lib["Cell<int>"] is lib.IntCell
    assert lib.IntCell().get() == 0


def test_an_abstract_class_names_its_pure_methods(lib):
    with pytest.raises(TypeError, match="area"):
        lib.geo.Shape()


def test_dir_help_and_repr(lib):
    assert {"geo", "Store"} <= set(dir(lib))
    assert {"Point", "left", "areaOf", "precision"} <= set(dir(lib.geo))
    assert {"area", "name", "Style", "twice"} <= set(dir(lib.geo.Square(1)))
    text = pydoc.render_doc(lib.geo.Point, renderer=pydoc.plaintext)
    for part in ["A place in the plane.", "Moves it", "shift(double dx = 1", "Point(double x"]:
        assert part in text
    assert list(inspect.signature(lib.geo.span).parameters) == ["from_", "to"]
    assert all(part in repr(lib.geo.Point(1.5, 2)) for part in ["geo::Point", "x", "1.5"])
    assert "areaOf" in pydoc.render_doc(lib.geo, renderer=pydoc.plaintext)


def test_python_may_subclass(lib):
    class Tile(lib.geo.Square):
        def __init__(self, price):
            super().__init__(2)
            self.price = price

    assert (lib.geo.areaOf(Tile(3)), Tile(3).price) == (4, 3)
    with pytest.raises(ReferenceError, match="__init__"):
        Tile.__new__(Tile).area()


def test_a_call_releases_the_gil_on_request(lib):
    flag = metart.Out("int")
    threading.Timer(0.01, setattr, (flag, "value", 1)).start()
    assert metart.without_gil(lib.values.await_)(flag, 60_000)
    assert metart.without_gil(lib.geo.Square(3).area)() == 9


def test_of_several_conversions_the_one_that_loses_least_is_used(lib):
    setting = lib.Setting()
    assert (int(setting), float(setting)) == (-1, 0.1)
    setting.whole = 1 << 40
    assert int(setting) == 1 << 40


def test_a_class_that_is_only_declared_names_the_cure(lib):
    with pytest.raises(TypeError, match="the header that defines it"):
        lib.Declared(1)
