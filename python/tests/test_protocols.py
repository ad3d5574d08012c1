"""Python's operators and built-in functions mean what C++ means."""

import gc
import io
import os
import pickle
import subprocess
import sys
import sysconfig

import numpy
import pytest
from conftest import shared_module

import metart


@pytest.fixture(scope="session")
def module():
    stem = "python/tests/cpp/protocols"
    return shared_module(
        "module", "protocols", f"{stem}.h", "-std=c++23", "--config", f"{stem}.cfg"
    )


@pytest.fixture
def proto(module):
    return module.proto


def test_a_key_is_passed_unchanged(proto):
    floors = proto.Temperatures()
    floors[-2] = 9
    assert (floors[-1], floors[40], len(floors)) == (12, 25, 3)
    assert dict(floors.byFloor) == {-2: 9, -1: 12, 40: 25}
    with pytest.raises(TypeError):
        iter(floors)


def test_size_alone_makes_no_container(proto):
    assert proto.Font()
    with pytest.raises(TypeError):
        len(proto.Font())


def test_a_sequence_takes_positions(proto):
    row = proto.Row()
    row[-1] = 7
    assert (list(row), row[-3], row[1:], 7 in row) == ([1, 2, 7], 1, [2, 7], True)
    assert list(proto.Squares()) == [0, 1, 4, 9]
    for outside in 3, -4:
        with pytest.raises(IndexError):
            row[outside]


def test_several_indices(proto):
    matrix = proto.Matrix()
    matrix[0, 1] = 9
    assert (matrix[0, 1], matrix[1, 0]) == (9, 3)


@pytest.mark.parametrize("kind", ["ByContains", "ByCount", "ByFind"])
def test_in_asks_the_class(proto, kind):
    words = getattr(proto, kind)()
    assert ("bee" in words, "cow" in words) == (True, False)


def test_in_is_an_error_with_nobody_to_ask(proto):
    with pytest.raises(TypeError, match="contains"):
        _ = 8 in proto.Pair()


def test_a_loop_gives_what_a_range_for_does(proto):
    assert [point.x for point in list(proto.Diagonal())] == [0, 1, 2]
    assert list(proto.Pair()) == [8, 9]
    assert list(proto.ByFind()) == ["ant", "bee"]
    numbers = iter(proto.Index().numbers())
    gc.collect()
    assert list(numbers) == [1, 2]


def test_a_range_between_two_iterators(proto):
    index, diagonal = proto.Index(), proto.Diagonal()
    assert list(metart.range(index.names_begin(), index.names_end())) == [(1, "one"), (2, "two")]
    assert [it.y for it in metart.range(index.points_begin(), index.points_end())] == [1, 2]
    assert [it.x for it in list(metart.range(diagonal.begin(), diagonal.end()))] == [0, 1, 2]
    with pytest.raises(TypeError, match="no loop"):
        metart.range(index.names_begin(), index)


def test_the_spaceship_orders(proto):
    low, high = proto.Point(1, 5), proto.Point(2, 0)
    assert (low < high, low >= high, high > low, low <= high) == (True, False, True, True)
    assert (low == proto.Point(1, 5), low != high, max(low, high).x) == (True, True, 2)
    assert (proto.order(1, 2) < 0, proto.order(2, 2) == 0, proto.order(3, 2) <= 0) == (
        True,
        True,
        False,
    )
    unordered = proto.order(float("nan"), 1)
    assert not (unordered < 0 or unordered >= 0)


def test_str_and_hash_are_the_librarys(proto):
    point = proto.Point(3, 4)
    assert (str(point), hash(point), len({point, proto.Point(3, 4)})) == ("<3, 4>", 304, 1)
    assert "x" in repr(point)


def test_a_text_converts_through_a_string_before_it_passes_for_bytes(proto):
    assert proto.echo("42").number == 42


def test_members_are_reached_through_the_arrow(proto):
    arrow = proto.ArrowToArrow()
    arrow.x = 1
    assert (arrow.x, arrow.y, arrow.inner.target.x) == (1, 6, 1)
    assert not hasattr(arrow, "z")


def test_an_enum_has_the_librarys_operators(proto):
    mode = proto.Mode
    assert (type(mode.read | mode.write), ~mode.read, mode.read + 1) == (mode, mode.write, 2)


def test_no_forbidden_conversion_stands_in_for_a_template(proto):
    assert (proto.Variant(proto.Mode.read).kind, proto.Variant(proto.second).kind) == (
        "mode",
        "loose",
    )
    with pytest.raises(TypeError, match="template"):
        proto.Variant(1)


def test_standard_classes_have_their_truth(proto):
    outcomes = proto.Outcomes()
    tested = [proto.status(True), proto.status(False), outcomes.once, outcomes.often]
    assert [bool(it) for it in tested] == [True, False, False, False]


def test_expected_in_calls(proto):
    good, bad = proto.half(0), proto.half(3)
    assert (bool(good), good.value(), bool(bad), bad.error()) == (True, 0, False, "odd")
    assert [proto.valueOr(it, 7) for it in (good, bad, 5)] == [0, 7, 5]
    assert (proto.attempt(0).value(), proto.attempt(3).error()) == (None, 3)
    with pytest.raises(metart.Error, match="odd"):
        bad.value()


def test_expected_in_streams(proto):
    loaded = pickle.loads(pickle.dumps(proto.Outcomes()))
    assert (loaded.good.value(), loaded.bad.error()) == (4, "no")
    assert (bool(loaded.done), bool(loaded.once)) == (True, False)


def test_assigning_a_base_leaves_what_lies_in_its_padding(proto):
    target, source = proto.Labelled(), proto.Labelled()
    source.label = "b"
    getattr(metart.cast(target, proto.Either), "operator=")(source)
    assert target.label == "a"


def test_a_destroying_delete_runs(proto):
    proto.Special()
    assert proto.Special.deletes == 1


def test_a_small_const_result_is_a_copy(proto):
    index, track = proto.Index(), []
    for step in range(3):
        index.points[0].x = step
        track.append(index.first())
    assert [point.x for point in track] == [0, 1, 2]


@pytest.mark.parametrize(
    "store",
    [
        lambda it, value: setattr(it, "mode", value),
        lambda it, value: setattr(it, "maybe", value),
        lambda it, value: it.modes.__setitem__(0, value),
        lambda it, value: it.modes.append(value),
        lambda it, value: setattr(it, "modes", [value]),
        lambda it, value: it.byNumber.update({1: value}),
        lambda it, value: setattr(it, "byNumber", {1: value}),
        lambda it, value: setattr(it, "byNumber", dict.fromkeys(range(40), value)),
        lambda it, value: it.__setitem__("key", value),
    ],
)
def test_an_integer_is_not_stored_as_an_enum_class(proto, store):
    settings = proto.Settings()
    with pytest.raises(TypeError, match="Mode"):
        store(settings, 2)
    assert settings == proto.Settings()
    store(settings, proto.Mode(2))
    assert settings != proto.Settings()


def test_an_integer_is_stored_as_an_unscoped_enum(proto):
    settings = proto.Settings()
    settings.loose = 1
    assert settings.loose is proto.second


def test_str_finds_a_global_or_a_friend_operator(proto):
    printed = [str(it()) for it in (proto.Metres, proto.IntBox, proto.Befriended)]
    assert printed == ["7 m", "[0]", "friend"]
    assert str(proto.Convertible()) == repr(proto.Convertible())


@pytest.mark.parametrize("header", ["ostream", "iosfwd"])
@pytest.mark.parametrize("is_first", [True, False])
def test_a_file_is_accepted_whichever_module_describes_ostream(module, tmp_path, header, is_first):
    (tmp_path / "far.h").write_text(
        f"#include <{header}>\n"
        "template <class T> class Sink { std::ostream* out; };\n"
        "struct Far { Sink<int> sink; };\n"
    )
    far = tmp_path / "far.so"
    metagen = f"{sysconfig.get_path('scripts')}/metagen"
    subprocess.run([metagen, "-q", "-O0", tmp_path / "far.h", "-o", far], check=True)
    paths = [far, module.__file__] if is_first else [module.__file__, far]
    script = (
        "import metart, sys; [metart.load(it) for it in sys.argv[2:]];"
        "metart.load(sys.argv[1]).proto.greet(sys.stdout, 'you')"
    )
    command = [sys.executable, "-c", script, module.__file__, *paths]
    assert subprocess.check_output(command, text=True) == "hello you\n"


def test_an_ostream_takes_a_file(proto, tmp_path):
    text, data = io.StringIO(), io.BytesIO()
    proto.greet(text, "Zoë")
    proto.greet(data, "Zoë")
    assert text.getvalue() == data.getvalue().decode() == "hello Zoë\n"
    log = proto.Log(text)
    gc.collect()
    log.say(5)
    assert text.getvalue().endswith("\n5;")
    (tmp_path / "in").touch()
    with open(tmp_path / "in") as unwritable, pytest.raises(TypeError, match="opened"):
        proto.greet(unwritable, "")


def test_what_a_file_raises_comes_out_of_the_call(proto):
    class Full:
        def write(self, data):
            raise OSError("full")

    with pytest.raises(OSError, match="full"):
        proto.greet(Full(), "")


def test_an_istream_leaves_the_file_where_it_stopped(proto):
    for file, rest in (io.StringIO("12 34 é"), " é"), (io.BytesIO(b"12 34 x"), b" x"):
        assert (proto.number(file), proto.number(file), file.read()) == (12, 34, rest)
    assert proto.length(io.BytesIO(bytes(9000))) == 9000
    reading, writing = os.pipe()
    os.write(writing, b"5 6\n7")
    os.close(writing)
    with open(reading, "rb") as pipe:
        assert [proto.number(pipe) for _ in range(4)] == [5, 6, 7, -1]


def test_a_numpy_scalar_chooses_by_its_own_type(proto):
    kinds = [numpy.uint8, numpy.int16, numpy.int64, numpy.float32, numpy.float64]
    assert [proto.width(kind(1)) for kind in kinds] == [1, 2, 8, -4, -8]


def test_lengths_are_checked_against_arrays(proto):
    room = numpy.zeros(9)
    for attempt in lambda: proto.second_of(room[:2], 3), lambda: proto.unit(room[:2]):
        with pytest.raises(ValueError, match="length 3"):
            attempt()
    proto.unit(room[:3])
    proto.negate(room[:2])
    assert room[0] == -1


def test_the_layout_of_an_array_chooses_no_overload(proto):
    square = numpy.arange(4.0).reshape(2, 2)
    assert (proto.second_of(square, 4), proto.second_of(square.T, 4)) == (1, 2)
    assert (proto.pick(square), proto.pick(square.astype("f").T)) == ("double", "float")
    for write in proto.pick, proto.negate:
        with pytest.raises(TypeError, match="contiguous"):
            write(square.ravel()[::2])


def test_runclass_means_the_same(module):
    script = """using namespace proto
        assert Point(1, 5) < Point(2, 0) && order(1, 2) < 0 && !(Point(1, 1) != Point(1, 1))
        assert Temperatures()[-1] == 12 && Matrix()[1, 0] == 3 && ArrowToArrow()->y == 6
        assert status(true) && !status(false) && !half(3) && half(4).value() == 2
        assert ~Mode::read == Mode::write && Variant(Mode(1)).kind == "mode"
    """
    command = [f"{sysconfig.get_path('scripts')}/runclass", module.__file__]
    done = subprocess.run(command, input=script, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")


def test_an_object_that_converts_to_a_number_has_the_operators_of_one(proto):
    half, bits = proto.Half, proto.Bits()
    assert half(1.5) == 1.5 and half(0.0, 1) == half(-0.0, 2) and 1 < half(1.5) <= half(1.5)
    assert half(float("nan")) != half(float("nan"))
    assert (half(1.5) + half(2), 1 - half(1.5), half(3) / 2) == (3.5, -0.5, 1.5)
    assert bits[0] == 1 and bits[1] == bits[2] != bits[0]
    assert proto.Valid(1) != proto.Valid(2) and proto.Valid(2) == 1
