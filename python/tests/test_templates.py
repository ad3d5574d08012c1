"""Templates that are instantiated as they are first used."""

import array
import gc
import os
import pickle
from pathlib import Path

import pytest
from conftest import SANITIZER

import metart

HEADER = Path(__file__).parent / "cpp/generic.h"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("METART_CACHE", str(tmp_path_factory.mktemp("cache")))
        return metart.build(HEADER, flags=SANITIZER)


@pytest.fixture
def gen(built):
    return built.gen


@pytest.fixture
def compiles(built):
    """How many requests have been compiled or refused since the test began."""
    folder = Path(built.__file__).parent / "instances"
    before = set(os.listdir(folder))
    return lambda: len(set(os.listdir(folder)) - before)


def test_a_small_class_is_compiled_once_and_whole(gen, built, compiles):
    box = gen.Box[int](4)
    box.set(times=1, value=5)
    assert (box.get(), box.doubled(), box.content) == (5, 10, 5)
    assert type(box) is gen.Box["int"] is built["gen::Box<int>"]
    assert compiles() == 1


def test_template_arguments(gen):
    assert gen.Box[float] is gen.RealBox
    assert gen.Box[str]("ab").doubled() == "abab"
    assert gen.Ruler[2, gen.Unit.foot]().length() == 24
    assert gen.half[float] == 0.5
    assert gen.Box[int](3).as_[float]() == 3.0


def test_a_member_that_does_not_compile_spares_the_others(gen):
    box = gen.Box[gen.Point]((1, 2))
    assert box.get().y == 2
    with pytest.raises(TypeError, match="invalid operands"):
        box.doubled()


def test_deduction(gen):
    assert (gen.larger(1, 2), gen.larger("b", "a")) == (2, "b")
    assert gen.arity(1, "a", gen.Point(), None) == 4
    assert type(gen.Box(1.5)) is gen.RealBox


def test_a_value_takes_another_type_only_where_nothing_fits(gen):
    assert gen.scaled(gen.Box["float"](2), 1.5) == 3.0
    assert gen.x_of(gen.Point(7, 8)) == 7
    assert gen.last([1.5, 2.5], 2) == 2.5
    assert gen.consume(gen.Ticket()) == 4
    # As pointers, these would compile.
    with pytest.raises(TypeError, match="operator<"):
        gen.larger(gen.Point(), gen.Point())


def test_lists_and_dictionaries(gen, compiles):
    assert [gen.count([1, 2]), gen.count(list(range(100)))] == [2, 100]
    assert compiles() == 1
    assert gen.count({"a": 1, "b": 2}) == 2


@pytest.mark.parametrize(
    ("value", "cpp"),
    [
        ((1, "a"), "std::pair<int, std::string>"),
        ({1: [0.5], 2: [1.5]}, "std::map<int, std::vector<double>>"),
        (1j, "std::complex<double>"),
    ],
)
def test_a_container_is_deduced_by_its_kind(gen, value, cpp):
    assert gen.is_a[cpp](value)


def test_a_list_from_cpp_keeps_its_element(gen):
    assert gen.is_a["std::vector<short>"](gen.shorts())


def test_an_array_or_an_out_passes_for_a_pointer(gen):
    values, one = array.array("d", [0, 0]), metart.Out(float)
    gen.fill(values, 2, 1.5)
    gen.fill(one, 1, 2.5)
    assert (list(values), one.value) == ([1.5, 1.5], 2.5)
    with pytest.raises(TypeError, match=r"Out\(int\)"):
        gen.fill(metart.Out(), 1, 2.5)


def test_standard_function_templates(built, gen):
    values = built.std.vector[int]()
    gen.emit(built.std.back_inserter(values))
    assert list(values) == [7]
    values.append(2)
    assert gen.total(values.begin(), values.end()) == 9


def test_a_text_is_a_literal_where_a_string_does_not_compile(gen):
    named = gen.named("name", "value")
    gc.collect()
    assert (gen.initial("text"), named.value) == ("t", "value")


def test_a_reference_to_a_number_and_the_parts_of_a_pair_are_assigned(gen):
    entries = gen.Entries[float]()
    metart.by_reference(entries.value)().value += 0.5
    entries.first = 7
    assert (entries.first, entries.second) == (7, 2.5)
    with pytest.raises(TypeError, match="gives no reference"):
        metart.by_reference(gen.version)()


def test_objects_with_no_operator_are_not_compared_as_smart_pointers(gen):
    assert gen.Plain[int](1) == gen.Plain[int](1) == 1


def test_the_comma_operator(gen):
    assert metart.comma(gen.Loader(), 1, 2, 3).digits == 123
    with pytest.raises(TypeError, match="no `operator,`"):
        metart.comma(gen.Point(), 1)


def test_a_namespace_has_the_names_of_those_that_it_uses(built, gen):
    assert (gen.version(), gen.Cell[int](3).value) == (2, 3)
    assert built.lazily.Vector is gen.expr.Vector is built["lazily::Vector"]
    assert "Cell" in dir(gen)
    assert gen.v2.Bag[int] is not gen.Bag[int]


def test_a_number_keeps_its_value(gen):
    assert gen.repeat(2, 200) == 400
    with pytest.raises(OverflowError):
        gen.repeat(2, 300)


def test_the_best_match_wins(gen, compiles):
    assert gen.which(1.0) == "plain"
    assert compiles() == 0
    assert gen.which(1) == "template"


def test_an_earlier_instance_does_not_take_another_call(gen):
    gen.larger(1.5, 2.5)
    with pytest.raises(TypeError, match="takes no keywords"):
        gen.larger(1, b=2)


def test_callables_and_subclasses(built, gen):
    assert gen.mapped(lambda x: x + 1, 2) == 3
    with pytest.raises(TypeError, match="deduces nothing from a callable"):
        gen.at_one(lambda x: x)
    assert gen.at_one(built.std.function["int(int)"](lambda x: -x)) == -1

    class Threes(gen.Source[int]):
        def next(self):
            return 3

    assert gen.two_from(Threes()) == 6


def test_constructor_templates_convert(gen):
    slot = gen.Slot()
    slot.value = 1
    slot.values.append("text")
    assert (slot.value.kind, slot.values[0].kind, gen.kind_of(2)) == ("number", "other", "number")


def test_protocols_of_an_instance(gen):
    primes = gen.primes()
    assert (len(primes), list(primes)) == (3, [2, 3, 5])
    assert str(gen.Box[int](3)) == "[3]"
    assert gen.Box[int](3) == gen.Box[int](3) != gen.Box[int](4)
    assert (gen.Box[int].capacity, gen.Box[int].value_type) == (1, int)
    assert gen.Box[int].State.full == 1


def test_a_large_class_is_compiled_call_by_call(gen):
    large = gen.Large[int](1, 2)
    assert (large.minus(10), large.minus(right=1, left=0), (-large).value) == (13, 2, -3)
    assert (gen.Large[int].one().value, gen.Large[int].limit, list(large)) == (1, 7, [3])
    large.read(into := metart.Out())
    assert into.value == 3
    with pytest.raises(TypeError, match="none of the libraries defines"):
        large.a0()


def test_standard_containers_of_the_library_s_types(built, gen):
    points = built.std.map[str, gen.Point]()
    points["a"] = gen.Point(1, 2)
    assert points["a"].y == 2


def test_an_expression_keeps_its_operands(gen):
    vector = gen.expr.Vector
    total = vector([1, 2]) + vector([10, 20]) + vector([100, 200])
    gc.collect()
    assert (vector.alive, total.at(1)) == (3, 222)
    del total
    gc.collect()
    assert vector.alive == 0


def test_a_delete_in_an_instance_is_seen(gen):
    ticket = gen.Ticket()
    gen.destroy(ticket)
    with pytest.raises(ReferenceError):
        _ = ticket.number


def test_an_instance_shares_the_library_s_variables(gen):
    gen.bump(5)
    assert gen.counter() == 5


def test_a_failure_names_the_error_and_the_types_and_is_remembered(gen, compiles):
    for _ in range(2):
        with pytest.raises(TypeError, match=r"gen::only_real\(int\).*it takes only reals"):
            gen.only_real(1)
    assert compiles() == 1
    with pytest.raises(TypeError, match=r"gen::Box<int, int>.*too many template arguments"):
        gen.Box[int, int]


@pytest.mark.parametrize(
    "text",
    ["int>; int x = f<int", "int>::value_type, gen::Box<int", "int\n#error", "[]{}", "", 1.5],
)
def test_a_text_must_be_one_template_argument(gen, compiles, text):
    for template in gen.Box, gen.larger:
        with pytest.raises(TypeError, match="template argument"):
            template[text]
    assert compiles() == 0


def test_instances_are_pickled(gen):
    assert pickle.loads(pickle.dumps(gen.Box[int](3))).get() == 3
    assert pickle.loads(pickle.dumps(gen.Box[int])) is gen.Box[int]
