import copy
import gc
import pickle
import traceback

import pytest
from conftest import shared_module

import metart


@pytest.fixture(scope="session")
def throwing():
    files = [f"python/tests/cpp/throwing.{end}" for end in ["h", "cpp", "cfg"]]
    return shared_module("module", "throwing", *files[:2], "--config", files[2]).throwing


def caught(throwing, how, expected=metart.CppError):
    with pytest.raises(expected) as info:
        throwing.fail(how)
    return info.value


def test_an_exception_has_its_bases_fields_and_methods(throwing):
    for base in [throwing.BadSyntax, throwing.Located, ValueError, metart.CppError]:
        error = caught(throwing, "syntax", base)
    assert type(error) is throwing.BadSyntax
    assert (str(error), error.what, error.what(), *error.args) == ("bad syntax",) * 4
    for line in range(5):
        error.line = line
        assert (error.nextLine(), throwing.lineOf(error)) == (line + 1, line)
    assert traceback.format_exception_only(error) == ["throwing.throwing.BadSyntax: bad syntax\n"]


def test_only_evidence_makes_an_exception_class(throwing):
    for name in ["Trouble", "DiskTrouble", "Streamed", "Ruled"]:
        assert issubclass(getattr(throwing, name), metart.CppError), name
    for name in ["Printable", "Widget", "RoundingError"]:
        assert not issubclass(getattr(throwing, name), BaseException), name
    assert isinstance(caught(throwing, "syntax"), throwing.Printable)
    assert not isinstance(caught(throwing, "disk"), throwing.Printable)


def test_a_class_becomes_an_exception_class_once_it_is_thrown(throwing):
    try:
        throwing.fail("upset")
    except throwing.Upset as error:
        level = error.level
    assert level == 3


def test_a_hidden_class_arrives_as_its_nearest_known_base(throwing):
    error = caught(throwing, "hidden", throwing.DiskTrouble)
    assert (error.code, error.get_msg(), str(error)) == (28, "disk 28", "disk 28")
    assert error.type_name.endswith("::Hidden")


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ("disk", "disk 5"),
        ("vague", '{path = "a.b"}'),
        ("streamed", "number 5"),
        ("short", "full"),
        ("long", "x" * 40),
        ("literal", "no room"),
        ("integer", "42"),
        ("real", "2.5"),
        ("counted", "throwing::Counted"),
    ],
)
def test_every_exception_has_a_message(throwing, how, message):
    error = caught(throwing, how)
    assert str(error) == str(pickle.loads(pickle.dumps(error))) == message


def test_a_thrown_number_keeps_its_value(throwing):
    assert (caught(throwing, "integer").value, caught(throwing, "real").value) == (42, 2.5)


def test_a_standard_exception_is_still_the_builtin_that_fits(throwing):
    assert "std::system_error" in caught(throwing, "system", OSError).type_name
    assert str(caught(throwing, "memory", MemoryError)) == "std::bad_alloc"
    assert not isinstance(caught(throwing, "memory"), RuntimeError)


def test_the_thrown_object_lives_as_long_as_the_exception(throwing):
    gc.collect()
    before = throwing.Counted.alive
    error = caught(throwing, "counted")
    gc.collect()
    assert throwing.Counted.alive == before + 1
    del error
    gc.collect()
    assert throwing.Counted.alive == before


def test_python_makes_raises_and_derives_from_an_exception_class(throwing):
    class Mine(throwing.DiskTrouble):
        def __init__(self):
            super().__init__(6)
            self.extra = "kept"

    with pytest.raises(throwing.Trouble, match="disk 6") as info:
        raise Mine
    assert (info.value.code, info.value.extra) == (6, "kept")
    for _ in range(5):
        made = throwing.makeBadSyntax()
        assert (type(made), str(made), made.line) == (throwing.BadSyntax, "made", 7)
    assert made.bases[0] == "std::invalid_argument"


@pytest.mark.parametrize("duplicate", [copy.copy, lambda it: pickle.loads(pickle.dumps(it))])
@pytest.mark.parametrize(("how", "field"), [("disk", "code"), ("syntax", "line")])
def test_an_exception_is_copied_and_pickled(throwing, duplicate, how, field):
    error = caught(throwing, how)
    twin = duplicate(error)
    assert (type(twin), str(twin), twin.type_name) == (type(error), str(error), error.type_name)
    assert getattr(twin, field) == getattr(error, field)


def test_real_libraries_give_their_messages(real_library):
    mu, config = real_library("muparser").mu, real_library("libconfig").libconfig
    parser = mu.Parser()
    parser.SetExpr("1 + *")
    with pytest.raises(mu.ParserError, match="Unexpected operator") as info:
        parser.Eval()
    assert info.value.GetToken() == "*"
    with pytest.raises(config.ConfigException, match="syntax error") as info:
        config.Config().readString("a = 1;\nb = ;")
    assert info.value.getLine() == 2


def test_the_library_catches_what_a_callback_raises_as_its_own_class(throwing):
    class Mine(throwing.DiskTrouble):
        pass

    def raising(error):
        def callback():
            raise error

        return callback

    for error in [throwing.DiskTrouble(3), Mine(4), caught(throwing, "disk")]:
        assert throwing.codeOfTrouble(raising(error)) == error.code
    for error in [throwing.BadSyntax(), caught(throwing, "integer"), KeyError(1)]:
        with pytest.raises(type(error)) as info:
            throwing.codeOfTrouble(raising(error))
        assert info.value is error
        assert "callback" in [it.name for it in info.traceback]


def test_a_lent_exception_outlives_the_callback_that_raises_it(throwing):
    def handler(error):
        raise error

    with pytest.raises(throwing.BadSyntax, match="lent") as info:
        throwing.lend(handler)
    assert info.value.nextLine() == 8


def test_a_deferred_error_fails_each_repetition_of_the_call(throwing, monkeypatch):
    reported = []
    monkeypatch.setattr("sys.unraisablehook", lambda it: reported.append(it.exc_value))
    quiet = throwing.Quiet()
    quiet.callback = lambda: 1 // 0
    for _ in range(5):
        with pytest.raises(ZeroDivisionError):
            quiet.run()
    assert not reported
    del quiet
    gc.collect()
    assert [type(it) for it in reported] == [ZeroDivisionError]
