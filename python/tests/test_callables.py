"""Python callables for a `std::function` or a function pointer, on any thread."""

import functools
import gc
import subprocess
import sys
import threading
import weakref

import pytest
from conftest import shared_module

import metart


@pytest.fixture(scope="module")
def hooks():
    return shared_module("module", "hooks", "tests/runtime/callbacks/hooks.h").hooks


@pytest.fixture(scope="module")
def module():
    return shared_module("module", "threads", "python/tests/cpp/threads.h")


def script(module, text):
    source = f"import metart\nlib = metart.load({module.__file__!r}).threads\n{text}"
    return [sys.executable, "-c", source]


class Adder:
    def __call__(self, x):
        return x + 1

    def add(self, x, data=None):
        return x + 2


def test_any_callable_is_an_argument(hooks):
    kinds = [lambda x: x, Adder(), Adder().add, functools.partial(pow, 2), abs, hooks.twice]
    kinds += [hooks.adder(10), hooks.doubler()]
    for via in [hooks.viaPointer, hooks.viaFunction]:
        assert [via(it, 3) for it in kinds] == [3, 4, 5, 8, 3, 6, 13, 6]
    assert hooks.isTwice(hooks.twice)
    assert (hooks.pick(lambda: 9), hooks.pick(lambda a, b: a + b)) == (9, 3)
    assert hooks.describe(lambda text, event: text + str(event.id)) == "id 3"
    with pytest.raises(TypeError, match="callable that takes 2 arguments"):
        hooks.viaFunction(lambda a, b: 0, 1)


def test_what_cpp_returns_can_be_called(hooks):
    assert (hooks.adder(2)(3), hooks.doubler()(4)) == (5, 8)
    button = hooks.Button()
    assert button.onKey is None
    with pytest.raises(metart.CppError, match="bad_function_call"):
        button.onClick(1)


def test_a_text_ends_at_the_length_that_its_declaration_names(hooks):
    seen, scanner = [], hooks.Scanner()
    scanner.onText = note = lambda text, _: seen.append(text)
    hooks.withText(note), hooks.withName(note), scanner.scan()
    assert seen == ["pe", "pear", "plu"]


def test_a_handler_counts_though_a_later_one_throws_again(module):
    assert module.threads.caught(lambda: 1 // 0).startswith("ZeroDivisionError")


def test_user_data_comes_back_as_itself(hooks):
    assert hooks.withData(lambda data, x: data[x], metart.user_data(b"text")) == ord("t")
    assert hooks.withData(lambda data, x: data[x], {3: 30}) == 30
    assert hooks.withData(lambda data, x: data + x, 4) == 7
    assert hooks.withData(lambda x: x, None) == hooks.withData(lambda x: x) == 3
    button = hooks.Button()
    button.onKey, button.data = lambda x, data: data[x], [5, 6]
    gc.collect()
    assert (button.key(1), button.data) == (6, [5, 6])


@pytest.mark.parametrize(("field", "call"), [("onClick", "click"), ("onKey", "key")])
def test_a_callable_lasts_as_long_as_cpp_holds_it(hooks, field, call):
    button, adder = hooks.Button(), Adder()
    setattr(button, field, adder.add)
    alive = weakref.ref(adder)
    del adder
    gc.collect()
    assert getattr(button, call)(1) == 3
    setattr(button, field, None)
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("field", ["onClick", "onKey"])
def test_a_callable_that_refers_to_its_holder_is_collected(hooks, field):
    def make():
        button = hooks.Button()
        setattr(button, field, lambda x: button.data)

    gc.collect()
    make()
    gc.collect()
    assert hooks.alive == 0


def test_callables_for_one_call_do_not_pile_up(hooks):
    alive = weakref.WeakSet()
    for via in [hooks.viaFunction, hooks.viaPointer]:
        for _ in range(10_000):
            adder = Adder()
            alive.add(adder)
            via(adder, 1)
        assert len(alive) < 5000


def test_a_callable_may_call_in_again_and_replace_itself(hooks):
    def factorial(n):
        return n * hooks.viaPointer(factorial, n - 1) if n else 1

    assert factorial(10) == 3628800
    button = hooks.Button()
    button.connect(lambda x: button.connect(lambda x: 2) or x)
    assert (button.click(1), button.click(1)) == (1, 2)


def test_an_exception_passes_every_kind_of_frame(hooks):
    before = hooks.unwound
    for call in [lambda f: hooks.viaPointer(f, 0), lambda f: hooks.viaFunction(f, 0)]:
        with pytest.raises(ZeroDivisionError):
            call(lambda x: 1 // x)
    assert hooks.unwound == before + 2
    with pytest.raises(ZeroDivisionError):
        hooks.viaNoexcept(lambda x: 1 // 0)


def test_a_call_that_waits_lets_the_callback_run(module):
    lib, seen = module.threads, set()

    class Task(lib.Task):
        def run(self):
            return 4

    assert lib.joined(lambda: seen.add(threading.get_ident()) or 3) == 3
    assert threading.get_ident() not in seen
    assert lib.future(Task()) == 4
    assert metart.without_gil(lib.spun)(lambda: 5) == 5
    ticker = lib.Ticker(lambda: gc.collect(0))
    ticker.waitFor(20)
    assert all(ticker.count() >= 20 for _ in range(1000))


@pytest.mark.parametrize("deletes", [False, True])
def test_a_thread_may_have_the_only_pointer(module, deletes):
    class Task(module.threads.Task):
        def run(self):
            return self.result

    task = Task()
    task.result, alive = 6, weakref.ref(task)
    module.threads.runLater(task, deletes)
    del task
    gc.collect()
    assert module.threads.release() == 6
    gc.collect()
    assert not deletes or alive() is None


def test_an_error_on_a_library_thread_is_reported(module, monkeypatch):
    reported = []
    monkeypatch.setattr(sys, "unraisablehook", lambda it: reported.append(it.exc_type))
    assert module.threads.joined(lambda: 1 // 0) == 0
    assert reported == [ZeroDivisionError]


def test_a_call_that_spins_names_the_cure(module):
    with subprocess.Popen(script(module, "lib.spun(lambda: 1)"), stderr=subprocess.PIPE) as child:
        try:
            assert b"metart.without_gil" in child.stderr.readline()
        finally:
            child.kill()


@pytest.mark.parametrize(
    "body", ["lambda: None", "lambda: [time.sleep(0.01) for _ in iter(int, 1)]"]
)
def test_the_interpreter_exits_while_callbacks_come(module, body):
    text = f"import time\nlib.forever({body})\nlib.farewell.f = print\ntime.sleep(0.05)"
    done = subprocess.run(script(module, text), capture_output=True, timeout=120, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
