"""Proxies, on a socket and over NATS. The same module, loaded here, says what is right."""

import copy
import gc
import multiprocessing
import pickle
import select
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy
import pytest
from conftest import shared_module
from serving import broker, eventually, running, server

import metart


@pytest.fixture(scope="module")
def local():
    return shared_module("module", "depot", "tests/remote/depot/depot.h")


@pytest.fixture(scope="module")
def nats(tmp_path_factory):
    with broker(tmp_path_factory.mktemp("nats")) as address:
        yield address


@pytest.fixture(scope="module", params=["socket", "nats"])
def address(request, local, nats, tmp_path_factory):
    if request.param == "socket":
        arguments = [tmp_path_factory.mktemp("é s") / "depot.sock"]
    else:
        arguments = [f"{nats}/open", "--allow", "private-writes,files,addresses,casts"]
    with server(local.__file__, *arguments) as address:
        yield address


@pytest.fixture
def remote(address):
    with metart.connect(address, timeout=180) as remote:
        yield remote


@pytest.fixture(scope="module")
def guarded(local, nats):
    with server(local.__file__, f"{nats}/guarded") as address, metart.connect(address) as remote:
        yield remote.depot


def stocked(depot):
    shelf = depot.Shelf()
    shelf.add("tea")
    shelf.add("gold", safe=True)
    shelf.loads, shelf.stock, shelf.aisles = [1.5, 2], {"tea": 1, "é": 2}, {3, 1}
    return shelf


PROGRAMS = [
    "r = shelf.size(), shelf.weights(), shelf.count(), shelf.count_, shelf.limit, shelf.shown",
    "r = type(shelf[1]).__name__, isinstance(shelf[1], d.Crate), shelf[1].weight()",
    "r = [crate.label for crate in shelf.crates_], len(shelf.crates_), shelf.crates_[-1].label",
    "shelf[0].move(y=2, x=1); shelf[0].spot.x += 5; r = repr(shelf[0].spot)",
    "r = d.mixed(), d.echo('a\\0é\\udcff'), d.echo(b'x'), [it.weight() for it in d.crates(2)]",
    "shelf[0].size = d.Size.large; r = repr(shelf[0].size), d.isCold(d.fragile | d.cold)",
    "a = d.Spot(1, 2) + (3, 4); a *= 2; r = a.x, a == d.Spot(8, 12), a != a, a == 3, a == None",
    "r = shelf[0] == shelf[0], shelf[0] == shelf[1], len({shelf[0], shelf[0], shelf[1]})",
    "v = shelf.loads; v.append(3); v.insert(0, 9); v[-1] = 4; del v[1]; r = v.pop(), v[:], 9 in v",
    "shelf.loads.sort(reverse=True); shelf.loads += [7]; r = shelf.loads == [2, 1.5, 7]",
    "m = shelf.stock; m['x'] = 3; r = m.pop('tea'), m.get('no'), 3 in m, dict(m), m.popitem()",
    "s = shelf.aisles; s.add(2); s.discard(3); r = s == {1, 2}, s.pop(), repr(s)",
    "shelf.limit = 4; a = shelf.limit; shelf.limit = None; r = a, shelf.limit",
    "at = metart.Out(); r = shelf.find('gold', at), at.value, shelf.corners()[1]",
    "a = numpy.arange(3.0); d.twice(a, 2); r = a.tolist(), d.sum(a), d.sum(range(3))",
    "r = numpy.asarray(shelf.loads).tolist(), d.overload(numpy.float32(1)), d.overload(1.0)",
    "r = d.milliseconds(timedelta(seconds=2)), d.distance((1, -2)), d.exists('/')",
    "d.visitors = 5; d.visitors += 1; r = d.visitors, d.Shelf.__doc__, 'Shelf' in dir(d)",
    "twin = copy.deepcopy(shelf); twin.add('x'); r = shelf.size(), metart.equal(twin, shelf)",
    "shelf.show(d.Crate('kept')); gc.collect(); r = shelf.shown.label",
    "r = metart.cast(shelf[1], d.Safe).label",
    "shelf.add('a'); shelf.add('b')",
    "shelf[9]",
    "shelf.loads[9]",
    "shelf.stock['no']",
    "shelf.add(3)",
    "shelf.room = 2**40",
    "shelf.rooms = 1",
    "shelf[0].size = 1",
    "d.Shelve",
    "crate = shelf[0]; shelf.crates_.clear(); crate.label",
    "d.Spot() - d.Spot()",
    "hash(d.Spot())",
    "d.throwNumber()",
]


def run(program, depot, shelf):
    names = {it.__name__: it for it in (copy, gc, metart, numpy, timedelta)}
    names.update(d=depot, shelf=shelf)
    exec(program, names)  # noqa: S102
    return names.get("r")


def outcome(program, depot):
    try:
        return run(program, depot, stocked(depot))
    except (metart.Error, LookupError, TypeError, AttributeError) as error:
        return [it.__name__ for it in type(error).__mro__ if it.__module__ == "builtins"]


def test_a_program_gives_what_it_gives_locally(local, remote):
    for program in PROGRAMS:
        expected = outcome(program, local.depot)
        assert isinstance(expected, list) != ("r = " in program), (program, expected)
        assert outcome(program, remote.depot) == expected, program


def test_an_exception_has_its_class_and_its_fields(remote):
    shelf = remote.depot.Shelf()
    shelf.room = 0
    with pytest.raises(remote.depot.Full, match="the shelf is full") as caught:
        shelf.add("tea")
    assert (caught.value.room, caught.value.type_name) == (0, "depot::Full")
    assert isinstance(caught.value, ValueError) and isinstance(caught.value, metart.CppError)
    with pytest.raises(metart.CppError) as caught:
        remote.depot.throwNumber()
    assert caught.value.value == 42


def test_a_graph_goes_both_ways_by_value(local, remote):
    ours = stocked(local.depot)
    ours.loads = numpy.arange(400_000.0)  # More than one message of the broker's holds.
    theirs = metart.send(remote, ours)
    theirs.add("more")
    assert ours.size() == 2 and not metart.equal(ours, theirs)
    ours.add("more")
    assert metart.equal(metart.fetch(theirs), ours)
    assert metart.dumps(pickle.loads(pickle.dumps(theirs))) == metart.dumps(ours)
    assert remote.depot.distance(local.depot.Spot(3, 4)) == 7
    with pytest.raises(TypeError, match="only a copy"):
        theirs.show(local.depot.Crate())


def test_the_client_needs_no_module(address):
    program = "import metart, sys; print(metart.connect(sys.argv[1]).depot.Safe('a').weight())"
    assert subprocess.check_output([sys.executable, "-c", program, address]) == b"100\n"


def test_a_dropped_proxy_frees_its_object_with_no_further_call(remote, tmp_path):
    witness = remote.depot.Witness(tmp_path / "freed")
    assert not (tmp_path / "freed").exists()
    del witness
    eventually((tmp_path / "freed").exists)


def test_an_object_that_the_library_had_is_freed_once_it_lets_go(remote):
    shelf = remote.depot.Shelf()
    shelf.show(remote.depot.Crate())
    gc.collect()
    assert remote.depot.Crate.alive == 1
    shelf.show(None)
    gc.collect()
    assert remote.depot.Crate.alive == 0


def test_a_server_compiles_only_if_it_is_allowed_to(nats, tmp_path, monkeypatch):
    monkeypatch.setenv("METART_CACHE", str(tmp_path / "cache"))
    header = tmp_path / "cell.h"
    header.write_text("""
        template <class T> struct Cell {
            T value;
            Cell(T value) : value(value) {}
            template <class U> U as() const { return U(value); }
        };
        template <class T> T twice(const Cell<T>& cell) { return 2 * cell.value; }
    """)

    def program(remote):
        cell = remote.Cell[float](1.5)
        return remote.twice(cell), cell.as_[int]()

    with server(header, f"{nats}/cached") as cached:
        with pytest.raises(TypeError, match="compile"):
            program(metart.connect(cached))
        with server(header, f"{nats}/compiling", "--allow", "compiler") as compiling:
            assert program(metart.connect(compiling, timeout=180)) == (3, 1)
        assert program(metart.connect(cached)) == (3, 1)


def test_a_published_object_outlives_its_client(address, remote):
    with metart.connect(address) as first:
        metart.publish(stocked(first.depot), "main shelf")
    early = remote.depot.Spot(5, 6)
    shelf = metart.lookup(remote, "main shelf")
    shelf.show(remote.depot.Crate("mine"))
    shelf[0].spot = early
    with metart.connect(address) as third:
        seen = metart.lookup(third, "main shelf")
        assert (seen.shown.label, seen[0].spot.y) == ("mine", 6)
        with pytest.raises(metart.Error, match="already"):
            metart.publish(third.depot.Shelf(), "main shelf")
        metart.unpublish(third, "main shelf")
        with pytest.raises(metart.Error, match="nothing is published"):
            metart.lookup(third, "main shelf")
    assert shelf.size() == 2


def test_a_lock_keeps_other_clients_waiting(address, remote):
    def add_rooms(shelf):
        for _ in range(30):
            with metart.locked(shelf), metart.locked(shelf):
                shelf.room += 1

    shelf = remote.depot.Shelf()
    shelf.room = 0
    metart.publish(shelf, "locked")
    with metart.connect(address) as other:
        rival = threading.Thread(target=add_rooms, args=[metart.lookup(other, "locked")])
        rival.start(), add_rooms(shelf), rival.join()
        assert shelf.room == 60
        if "nats:" not in str(address):
            with pytest.raises(metart.LockLostError), metart.locked(shelf):
                metart.lookup(other, "locked").room = 1
                shelf.room = 2
            assert shelf.room == 1


def test_an_observer_gets_each_update_in_order_and_once(address, remote):
    shelf, seen = stocked(remote.depot), []
    metart.publish(shelf, "observed")
    with metart.observe(shelf, seen.append), metart.connect(address) as other:
        same = metart.lookup(other, "observed")
        same.size(), same.loads[0], remote.depot.Shelf().count()
        same.crates_[0].spot.x = 3
        shelf.loads.append(2.5)
        same.room = 2
        with pytest.raises(ValueError):
            same.add("full")
        for _ in range(100):
            same.count()
        while len(seen) < 104:
            assert select.select([metart.fileno()], [], [], 180)[0]
            metart.poll()
    metart.unpublish(remote, "observed")
    assert [(it.kind, it.target, it.name, it.args, it.is_local) for it in seen[:4]] == [
        ("set", "crates_[0].spot", "x", (3,), False),
        ("insert", "loads", "", (2.5,), True),
        ("set", "", "room", (2,), False),
        ("call", "", "add", ("full",), False),
    ]
    assert "the shelf is full" in seen[3].error
    assert [it.number - seen[0].number for it in seen] == list(range(104))


def test_an_observer_is_told_when_its_object_is_lost(remote):
    with metart.observe(remote.depot.Shelf(), print):
        with pytest.raises(ConnectionError):
            remote.depot.crash()
        with pytest.raises(ConnectionError):
            metart.poll(180)


def test_a_crash_takes_only_its_own_clients_objects(address, remote):
    shelf = stocked(remote.depot)
    with metart.connect(address) as other:
        lost = other.depot.Shelf()
        with pytest.raises(metart.DisconnectedError, match="SIGABRT"):
            other.depot.crash()
        with pytest.raises(ConnectionError, match="SIGABRT"):
            lost.size()
        assert other.depot.Shelf().size() == 0
    assert shelf.size() == 2


def test_a_call_that_times_out_runs_once(remote, tmp_path):
    shelf = remote.depot.Shelf()
    metart.set_timeout(remote, 1.5)  # Long enough for a request over NATS to be sent again.
    with pytest.raises(TimeoutError):
        shelf.countAndAwait(tmp_path / "go")
    metart.set_timeout(remote, 180)
    (tmp_path / "go").touch()
    assert (shelf.size(), shelf.counted()) == (0, 1)


def test_threads_share_a_connection(remote):
    shelf = remote.depot.Shelf()
    with ThreadPoolExecutor(4) as threads:
        assert sorted(threads.map(lambda _: shelf.count(), range(200))) == list(range(1, 201))


def test_a_forked_child_gets_objects_of_its_own(remote):
    shelf = stocked(remote.depot)

    def child():
        with pytest.raises(ConnectionError, match="forked"):
            shelf.size()
        assert remote.depot.Shelf().size() == 0
        metart.close(remote)

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    assert (process.exitcode, shelf.size()) == (0, 2)


@pytest.mark.parametrize("transport", ["socket", "nats"])
def test_a_client_that_is_killed_has_its_objects_freed(local, nats, tmp_path, transport):
    address = f"{nats}/leased" if transport == "nats" else tmp_path / "leased.sock"
    program = """if True:
        import metart, sys
        witness = metart.connect(sys.argv[1]).depot.Witness(sys.argv[2])
        print(flush=True)
        input()
    """
    command = [sys.executable, "-c", program, address, tmp_path / "freed"]
    with (
        server(local.__file__, address, "--lease", "3"),
        running(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client,
    ):
        assert client.stdout.readline() == "\n"
        client.kill()
        eventually((tmp_path / "freed").exists)


DENIED = {
    "private-writes": [
        "shelf.count_ = 5",
        "shelf.origin_.x = 5",
        "shelf.origin_ *= 2",
        "shelf.history_.append(3)",
        "shelf.history_.pop()",
        "shelf.crates_[0].label = 'x'",
        "shelf.crates_[0].move(1)",
        "next(iter(shelf.crates_)).spot.x = 1",
        "d.Queue().push_back(1)",
        "d.Queue().x = 1",
        "metart.send(shelf, metart.dumps(shelf))",
    ],
    "files": ["d.exists('/')", "d.openLog()"],
    "addresses": ["shelf.corners()[0]", "d.Word().number = 1", "d.Word().text"],
    "casts": ["metart.cast(shelf[1], d.Safe)"],
}


def test_over_nats_a_client_gets_public_methods_and_reads_fields(local, guarded):
    shelf = stocked(guarded)
    before = metart.dumps(shelf)
    for option, programs in DENIED.items():
        for program in programs:
            with pytest.raises(metart.DeniedError, match=f"--allow {option}"):
                run(program, guarded, shelf)
    with pytest.raises(TypeError, match="const"):
        shelf.show(shelf.crates_[0])
    assert metart.dumps(shelf) == before
    assert (shelf.count_, shelf.history_, shelf.crates_[1].weight()) == (0, [1, 2], 100)
    assert (guarded.Queue().size(), guarded.distance(shelf.origin_)) == (0, 0)
    assert metart.send(shelf, local.depot.Safe("all public")).label == "all public"
    assert not guarded.prints()
    assert "0x" not in repr(shelf.corners()) + repr(shelf)


def test_what_an_option_allows_works(remote):
    for program in DENIED["private-writes"] + DENIED["addresses"]:
        run(program, remote.depot, stocked(remote.depot))


def test_a_wrong_address_names_the_cure(nats, tmp_path):
    for address in [tmp_path / "none.sock", f"{nats}/nobody"]:
        with pytest.raises(ConnectionError, match="runclass serve"):
            metart.connect(address)
    with pytest.raises(TypeError, match="no name"):
        metart.connect(nats)
