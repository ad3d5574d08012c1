"""Python classes that derive from C++ ones."""

import copy
import gc
import pickle
import sys
import weakref

import pytest
from conftest import shared_module

import metart


@pytest.fixture(scope="module")
def hooks():
    return shared_module("module", "hooks", "tests/runtime/callbacks/hooks.h").hooks


@pytest.fixture
def square(hooks):
    class Square(hooks.Shape):
        def __init__(self, side=3):
            super().__init__("square")
            self.side = side

        def area(self):
            return self.side**2

    return Square


@pytest.fixture(autouse=True)
def nothing_is_left(hooks):
    yield
    gc.collect()
    assert hooks.alive == 0


def test_each_kind_of_virtual_method_is_overridden(hooks, square):
    class Full(square):
        def name(self):
            return "big " + super().name()

        def scale(self, by, plus):
            return super().scale(by, plus) + 1

        def safe(self):
            return 9

        def guarded(self):
            return super().guarded() + 1

        def secret(self):
            return super().secret() + 1

        def __call__(self, x):
            return super().__call__(x) + 1

        def __lt__(self, other):
            return not super().__lt__(other)

    shape = Full()
    assert (hooks.areaOf(shape), hooks.nameOf(shape)) == (9, "big square")
    assert (hooks.scaleOf(shape), hooks.safeOf(shape), hooks.callOf(shape)) == (1012, 9, 8)
    assert shape.useHidden() == 405
    assert hooks.isLess(shape, square(1))
    assert hooks.Shape.name(shape) == "square"
    with pytest.raises(TypeError, match="it is pure"):
        hooks.Shape.area(shape)


def test_an_override_comes_from_a_mixin_or_is_added_later(hooks, square):
    class Named:
        def name(self):
            return "mixed"

    class Mixed(Named, square):
        pass

    shape = Mixed()
    assert hooks.nameOf(shape) == "mixed"
    Mixed.name = staticmethod(lambda: "replaced")
    Mixed.safe = lambda self: 5
    assert (hooks.nameOf(shape), hooks.safeOf(Mixed())) == ("replaced", 5)
    with pytest.raises(TypeError, match="define `safe` there"):
        shape.safe = lambda: 6


def test_what_cannot_override_is_refused(hooks):
    class Lazy(hooks.Shape):
        pass

    with pytest.raises(TypeError, match=r"(?s)Lazy` is abstract.*Shape::area\(\) const"):
        Lazy()
    for members, cause in [
        ({"sealed": lambda self: 1}, "it is final"),
        ({"area": lambda self, unit: 1}, "has to take `self` and the parameters"),
        ({"area": property(lambda self: 1)}, "has to be a method"),
    ]:
        with pytest.raises(TypeError, match=cause):
            type("Wrong", (hooks.Shape,), members)


def test_protected_constructors_and_virtual_bases(hooks):
    class Open(hooks.Secluded):
        def value(self):
            return super().value() + 1

    class Gem(hooks.Diamond):
        def right(self):
            return 5

        def top(self):
            return super().top() + 1

        def self(self):
            return self

    assert hooks.valueOf(Open(41)) == 42
    gem = Gem()
    assert (hooks.sumOf(gem), hooks.findsItself(gem)) == (310205, True)
    assert metart.cast(gem, hooks.Right) is gem


def test_the_methods_of_a_standard_base_are_overridden(hooks):
    class Letters(hooks.Sink):
        text = ""

        def overflow(self, letter):
            self.text += chr(letter)
            return letter

        def xsputn(self, text, count):
            return super().xsputn(text.upper(), count)

    letters = Letters()
    letters.greet()
    assert (letters.text, letters.mark()) == ("HI", 7)


def test_a_python_class_may_have_several_cpp_bases(hooks):
    class Both(hooks.Listener, hooks.Shape):
        def __init__(self):
            hooks.Listener.__init__(self)
            hooks.Shape.__init__(self, label="both")

        def onEvent(self, event):
            self.side = event.id

        def area(self):
            return self.side

        def name(self):
            return super().name() + self.label

    both, scene = Both(), hooks.Scene()
    hooks.fire(both)
    scene.watch(both)
    assert (scene.first() is both, hooks.nameOf(both)) == (True, "bothboth")
    del both
    gc.collect()
    assert scene.area() == 7


def test_each_kind_of_parameter_and_result(hooks):
    seen = []

    class All(hooks.Kinds):
        def many(self, *numbers):
            seen.append(numbers)
            return 1

        def byValue(self, point, wide, text):
            seen.append(point)
            return (wide.e, len(text))

        def wide(self, x):
            return hooks.Wide(e=int(2 * x))

        def list(self, numbers):
            return [*reversed(numbers)]

        def text(self):
            return "a" * 40

        def cText(self):
            gc.collect()
            return "b" + str(len(seen))

        def out(self, number, text, point):
            number.value += 1
            text.value += "b"
            point.x = 3

        def make(self, given):
            given.id += 1
            return given

        def bytes(self, data, size):
            seen.append(data)

    kinds = All()
    assert hooks.tryMany(kinds) == 1
    assert seen.pop() == (1, 2, 3, "x", True, 0.5, 7, hooks.Colour.green, 9, 0.25)
    assert hooks.tryByValue(kinds) == hooks.Point(5, 40)
    assert seen.pop() == hooks.Point(1, 2)
    assert (hooks.tryWide(kinds), list(hooks.tryList(kinds))) == (5, [3, 2, 1])
    assert hooks.tryTexts(kinds) == "a" * 40 + "b0"
    assert (hooks.tryOut(kinds), hooks.tryMake(kinds)) == ("ab23", 6)
    hooks.tryBytes(kinds)
    assert seen == ["ab\0c"]


def test_a_lent_argument_expires(hooks):
    kept = []

    class Keeper(hooks.Listener):
        def onEvent(self, event):
            kept.extend([event, event.at, copy.copy(event)])

        def onPointer(self, event):
            kept.append(event)

    hooks.fire(Keeper())
    hooks.fireLocal(Keeper())
    event, point, copied, local = kept
    for read in [lambda: event.id, lambda: point.x, lambda: local.id]:
        with pytest.raises(ReferenceError, match="lent it for one call"):
            read()
    assert copied.text == "seven"
    own = hooks.Event(id=3)
    hooks.firePointer(Keeper(), own)
    assert kept[-1].id == 3


@pytest.mark.parametrize("give", ["watch", "share", "own"])
def test_it_lives_as_long_as_cpp_holds_it(hooks, square, give):
    scene, shape = hooks.Scene(), square(4)
    getattr(scene, give)(shape)
    assert scene.first() is shape
    alive = weakref.ref(shape)
    del shape
    gc.collect()
    assert (scene.area(), scene.first().side) == (16, 4)
    assert scene.first() is alive()
    scene.clear()
    gc.collect()
    assert (alive(), hooks.alive) == (None, 0)


@pytest.mark.parametrize("give", ["watch", "share", "own"])
def test_a_cycle_through_cpp_is_collected_but_not_before(hooks, square, give, tmp_path):
    scene, shape = hooks.Scene(), square()
    shape.scene, shape.me, shape.log = scene, shape, open(tmp_path / "log", "w")  # noqa: SIM115
    getattr(scene, give)(shape)
    alive = weakref.ref(shape)
    del shape
    gc.collect()
    assert not alive().log.closed
    alive().log.close()
    del scene
    gc.collect()
    assert (alive(), hooks.alive) == (None, 0)


def test_cpp_may_delete_it(hooks, square):
    shape = square()
    hooks.destroy(shape)
    with pytest.raises(ReferenceError):
        shape.useHidden()
    assert (shape.side, hooks.alive) == (3, 0)

    class Factory(hooks.Listener):
        def create(self):
            gc.collect()
            return square(2)

    assert (hooks.useCreated(Factory()), hooks.alive) == (8, 0)


def test_cpp_may_give_it_back(hooks, square):
    scene = hooks.Scene()
    scene.own(square(5))
    shape = scene.release()
    del scene
    gc.collect()
    assert (shape.side, hooks.areaOf(shape), metart.owns(shape)) == (5, 25, True)


def test_del_runs_once_while_the_object_is_whole(hooks, square):
    areas = []

    class Noisy(square):
        def __del__(self):
            areas.append(hooks.areaOf(self))

    scene = hooks.Scene()
    scene.watch(Noisy(2))
    Noisy(1)
    gc.collect()
    assert areas == [1]
    del scene
    gc.collect()
    assert areas == [1, 4]


def test_an_exception_unwinds_cpp_and_arrives_as_itself(hooks, square, monkeypatch):
    problem = KeyError("no area")

    class Broken(square):
        def area(self):
            raise problem

        def safe(self):
            raise problem

        def name(self):
            pass

    before = hooks.unwound
    for call in [hooks.areaOf, hooks.safeOf]:
        with pytest.raises(KeyError) as caught:
            call(Broken())
        assert caught.value is problem
    assert hooks.unwound == before + 1
    with pytest.raises(TypeError, match="has to return a `std::string`"):
        hooks.nameOf(Broken())
    problem.__traceback__ = None


def test_a_copy_keeps_its_overrides_or_is_refused(hooks):
    class Quiet(hooks.Top):
        def top(self):
            return self.level

    original = Quiet()
    original.level, original.t = 7, 11
    duplicate = copy.copy(original)
    assert (hooks.topOf(duplicate), duplicate.t) == (7, 11)
    sys.modules[__name__].Quiet, Quiet.__qualname__ = Quiet, "Quiet"
    with pytest.raises(metart.StreamError, match="subclass"):
        pickle.dumps(original)
