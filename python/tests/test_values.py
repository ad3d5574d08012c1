import array
import ctypes
import pickle
from datetime import timedelta

import numpy
import pytest

import metart


@pytest.fixture
def values(lib):
    return lib.values


def test_overloads_follow_the_python_type(values):
    arguments = [True, 1, 5_000_000_000, 1.5, "a", numpy.int64(1), numpy.float32(1), numpy.True_]
    expected = ["bool", "int", "int64", "double", "text", "int64", "double", "bool"]
    assert [values.which(argument) for argument in arguments] == expected


def test_a_timedelta_is_a_duration(values):
    assert values.ticks(timedelta(seconds=-1.5)) == -1500
    assert values.minutes(timedelta(seconds=90)) == 1.5
    with pytest.raises(ValueError, match="whole number"):
        values.ticks(timedelta(microseconds=1))


def test_no_number_is_lost(values):
    assert values.widest(2**64 - 1) == 2**64 - 1
    assert values.single(0.1) == pytest.approx(0.1)
    for call, number in [(values.narrow, 256), (values.widest, -1), (values.widest, 2**200)]:
        with pytest.raises(OverflowError):
            call(number)
    with pytest.raises(metart.Error):
        values.narrow(1.5)


def test_text(values):
    assert values.echo("é\0ß") == "é\0ß"
    assert values.wide("é😀") == "é😀!"
    assert values.tail("abc") == values.same(b"bc") == "bc"
    assert values.same(None) is None
    assert values.counted(b"a\0b", 3) == "a\0b"
    with pytest.raises(ValueError, match="NUL"):
        values.same("a\0b")
    assert values.upper("a") == "A"


def test_bytes_that_are_not_utf8_survive(values):
    text = values.echo(b"caf\xe9")
    assert text.encode(errors="surrogateescape") == b"caf\xe9"
    assert values.echo(text) == text


def test_containers_convert_both_ways(lib, values):
    assert values.doubled([1, 2]) == values.doubled(range(1, 3)) == [2, 4]
    assert values.doubled(numpy.array([1, 2])) == [2, 4]
    assert isinstance(values.doubled([]), list)
    assert values.doubled([3] * 50) == values.doubled([3] * 49 + [3.0]) == [6] * 50
    assert values.index({"a": [1], "b": []}) == {"a": [1], "b": []}
    assert values.unique({2, 1}) == {1, 2}
    assert values.flip(("a", 1)) == (1, "a")
    assert [values.maybe(3), values.maybe(None)] == [3, None]
    assert [values.either(3), values.either("a")] == [3, "a"]
    assert values.points([lib.geo.Point(1, 2), (3, 4)])[1].y == 4


def test_what_does_not_convert_is_refused(values):
    with pytest.raises(TypeError):
        values.doubled([1, "two"])
    with pytest.raises(OverflowError, match="item 50"):
        values.doubled([1] * 50 + [2**40])
    with pytest.raises(TypeError, match="callable"):
        values.which(lambda: 1)
    endless = []
    endless.append(endless)
    with pytest.raises(TypeError, match="nested"):
        values.doubled(endless)


def test_out_parameters(values):
    quotient, rest = metart.Out(), metart.Out()
    assert values.divide(7, 2, quotient, rest=rest)
    assert (quotient.value, rest.value) == (3, 1)
    text, numbers, version = metart.Out(value="you"), metart.Out(value=[1]), metart.Out()
    values.greet(text)
    values.fill(numbers)
    values.version(version)
    assert (text.value, numbers.value, version.value) == ("hello you", [1, 7], "1.0")
    quotient, rest = ctypes.c_int(), ctypes.c_int()
    values.divide(9, 4, quotient, rest)
    assert (quotient.value, rest.value) == (2, 1)
    with pytest.raises(TypeError, match=r"metart\.Out"):
        values.fill([])


def test_buffers_pass_as_pointers(values):
    for numbers in [numpy.array([1.0, 2.0]), array.array("d", [1, 2])]:
        values.scale(numbers, 2, 10)
        assert list(numbers) == [10, 20]
    frozen = numpy.ones(2)
    frozen.flags.writeable = False
    for wrong in [numpy.ones(2, "float32"), numpy.ones(4)[::2], frozen]:
        with pytest.raises(TypeError):
            values.scale(wrong, 2, 10)


def test_a_pointer_to_numbers(values):
    primes = values.primes()
    assert (primes.value, primes[2], primes[:3]) == (2, 5, [2, 3, 5])
    with pytest.raises(TypeError, match="const"):
        primes[0] = 1


@pytest.mark.parametrize(
    ("how", "fitting", "type_name", "what"),
    [
        (0, IndexError, "std::out_of_range", "too far"),
        (1, ValueError, "values::Unusual", "unusual"),
        (2, RuntimeError, "std::runtime_error", "broken"),
        (3, RuntimeError, "int", None),
    ],
)
def test_exceptions(values, how, fitting, type_name, what):
    with pytest.raises(fitting) as caught:
        values.fail(how)
    for error in [caught.value, pickle.loads(pickle.dumps(caught.value))]:
        assert isinstance(error, metart.CppError)
        assert (error.type_name, error.what) == (type_name, what)


def test_a_repeated_call_does_what_the_runtime_decides(lib, values):
    """Calls soon take a quicker way. `without_gil` never does, so the two must agree."""

    def outcome(function, arguments):
        try:
            return repr(function(*arguments))
        except metart.Error as error:
            return type(error), str(error)

    point, square = lib.geo.Point(1, 2), lib.geo.Square(2)
    numbers = [5_000_000_000, 0, 1, -1, 255, 256, 2**24 + 1, 2**31, 2**63, True, lib.geo.left]
    reals = [0.0, 0.1, 2.0, 1e39, 1e-50, float("inf"), float("nan")]
    texts = ["", "a", "a\0b", "long " * 9, "é", "\udce9", b"b", None]
    objects = [point, square.centre(), square, lib.geo.Color.red]
    functions = [values.which, values.narrow, values.widest, values.single, values.echo]
    functions += [values.same, values.upper, lib.geo.sides, lib.geo.next, lib.geo.areaOf]
    functions += [lib.geo.span, lib.geo.Square.area, lib.geo.Square.centre, square.twice]
    for function in functions:
        for argument in 2 * (numbers + reals + texts + objects):
            expected = outcome(metart.without_gil(function), [argument])
            assert outcome(function, [argument]) == expected, (function, argument)


def test_a_length_past_its_text_is_refused_even_after_good_calls(lib):
    assert [lib.values.counted("abc", 2) for _ in range(3)] == ["ab"] * 3
    with pytest.raises(ValueError, match="100"):
        lib.values.counted("abc", 100)
