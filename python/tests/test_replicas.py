"""Replicas. Each test that takes `address` runs on an SQLite file and on a JetStream stream."""

import array
import asyncio
import contextlib
import copy
import itertools
import multiprocessing
import pickle
import select
import signal
import sqlite3
import subprocess
import sys
import threading

import numpy
import pytest
import serving
from conftest import ROOT, shared_module
from serving import eventually

import metart

names = itertools.count()


@pytest.fixture(scope="session")
def depot():
    return shared_module("module", "depot", "tests/replicas/depot/depot.h")


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nats")
    with serving.broker(folder, "-js", "-sd", folder) as address:
        yield address


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a folder é" / "depot.db"


@pytest.fixture(params=["sqlite", "jetstream"])
def address(request, path):
    if request.param == "sqlite":
        return str(path)
    return f"{request.getfixturevalue('broker')}/depot{next(names)}"


@pytest.fixture
def pair(address, depot):
    return metart.replica(address, depot.Depot, "north"), metart.replica(address, depot.Depot)


@pytest.fixture
def spawn(address, depot):
    """Starts a process that runs some code, with its own replica as `it`."""
    started = []

    def start(code):
        opening = "import metart, sys; lib = metart.load(sys.argv[1])\n"
        opening += "it = metart.replica(sys.argv[2], lib.Depot)\n"
        command = [sys.executable, "-u", "-c", opening + code, depot.__file__, address]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def positions(path):
    with sqlite3.connect(path) as database:
        return database.execute("SELECT min(position), max(position) FROM log").fetchone()


def collect(obj):
    updates = []
    return updates, metart.observe(obj, updates.append)


def deliver(updates, count):
    eventually(lambda: metart.poll(1) >= 0 and len(updates) >= count)


def test_an_update_is_seen_by_every_replica_once_it_returns(pair, depot):
    a, b = pair
    assert isinstance(a, depot.Depot) and b.name == "north"
    assert [a.note("pear"), b.note(text="plum"), a.size()] == [1, 2, 2]
    a.grade, b.door = depot.Grade.high, (3, 4)
    assert (b.grade, a.door.y) == (depot.Grade.high, 4)
    assert metart.equal(a, b) and "plum" in repr(a)


def test_a_const_call_and_a_reader_store_nothing(path, depot):
    a = metart.replica(path, depot.Depot)
    assert a.which() == 1
    before, view = positions(path), metart.reader(a)
    assert (a.size(), a.sum(), view.which(), depot.stock(a), list(a.notes)) == (0, 1, 2, 1, [])
    for change in (lambda: view.add(1), lambda: view.door.move(1), lambda: view.notes.append("")):
        with pytest.raises(TypeError):
            change()
    with pytest.raises(TypeError):
        a.add("one")
    assert positions(path) == before


def test_a_stale_reader_catches_up_by_itself(pair):
    a, b = pair
    view = metart.reader(b, stale=True)
    assert [view.size() for _ in range(3)] == [0, 0, 0]
    a.note("pear")
    eventually(lambda: view.size() == 1)


def test_containers_and_nested_fields_are_replicated(pair, depot):
    a, b = pair
    a.spots.extend([(3, 0), (1, 0), (2, 0)])
    b.spots[-1].move(5)
    a.spots.sort(key=lambda it: it.x)
    b.spots[0] += depot.Spot(0, 9)
    assert [(it.x, it.y) for it in a.spots] == [(1, 9), (3, 0), (7, 0)]
    assert (b.spots.pop().x, len(a.spots)) == (7, 2)

    a.places["gate"], a.places["dock"] = (1, 2), (3, 4)
    for place in b.places.values():
        place.y += 1
    del b.places["dock"]
    assert {key: it.y for key, it in a.places.items()} == {"gate": 3} and "dock" not in a.places
    with pytest.raises(KeyError):
        a.places["dock"]

    a.codes |= {2, 1}
    b.codes.discard(2)
    b.codes.discard(7)
    a.weights, a.exit, a.shared = [0.5, 1.5], (1, 1), depot.Spot(2, 2)
    b.weights[0] = 4
    b.exit.move(1)
    b.shared.move(1)
    assert (a.codes, a.weights, a.exit.x, a.shared.x) == ({1}, [4, 1.5], 2, 3)
    metart.verify(a)
    assert metart.equal(a, b)


def test_an_object_behind_a_pointer_keeps_its_identity(pair, depot):
    a, b = pair
    first = a.stack("first", 1)
    by_field, by_call, (listed,) = b.top, b.find("first"), b.all()
    b.adopt(depot.Crate("second", 0))
    a.stack("third", 0)
    for crate in (first, by_field, by_call, listed):
        crate.fill(10)
        crate.spot.x += 1
    assert [(it.weight, it.spot.x) for it in a.all()] == [(0, 0), (0, 0), (41, 4)]
    assert by_field == listed and a.find("none") is None

    third = b.top
    a.drop()
    with pytest.raises(ReferenceError):
        third.fill(1)
    assert metart.equal(a, b)


def test_an_argument_may_point_into_the_replica(pair, depot):
    a, b = pair
    strap = depot.Strap()
    strap.attach(a.stack("left", 1), a.stack("right", 2))
    strap.second = a.stack("other", 3)
    a.tie(strap)
    b.straps[0].first.fill(5)
    depot.restock(b, 4)
    assert (a.find("left").weight, b.straps[0].second == b.top, a.total) == (6, True, 4)


def test_a_change_that_bypasses_the_log_stops_the_replica(pair, depot):
    a, b = pair
    with pytest.raises(metart.DivergedError, match="Crate::weight"):
        depot.Strap().squeeze(a.stack("one", 5))
    assert b.top.weight == 5


def test_out_parameters_and_buffers(pair, depot):
    a, b = pair
    a.add(7), a.note("pear"), a.accumulate(array.array("d", [1, 2]), 2)
    amount, texts = metart.Out(), metart.Out()
    assert b.drain(amount, texts)
    assert (amount.value, list(texts.value), a.total, b.weights) == (7, ["pear"], 0, [1, 2])


def test_a_call_that_throws_has_the_same_effect_everywhere(pair):
    a, b = pair
    with pytest.raises(IndexError, match="too little"):
        a.withdraw(5)
    assert (a.attempts, b.attempts) == (1, 1)


def test_a_copy_is_a_local_object(pair):
    a, b = pair
    for local in (copy.deepcopy(a), pickle.loads(pickle.dumps(a)), metart.loads(metart.dumps(a))):
        local.add(1)
    assert b.total == 0


def test_a_long_argument_and_a_long_snapshot(pair, address):
    a, b = pair
    a.note("x" * 1_500_000)
    metart.snapshot(b)
    assert len(metart.replica(address).notes[0]) == 1_500_000


def test_a_batch_is_not_awaited_and_reports_its_first_error(pair):
    a, b = pair
    with metart.batched(a):
        assert [a.add(1) for _ in range(5000)] == [None] * 5000
        assert a.sum() == 5000
        a.door.x = 3
    assert (b.total, b.door.x) == (5000, 3)
    with pytest.raises(IndexError), metart.batched(a):
        a.withdraw(9999), a.add(1)
    assert b.total == 5001


def test_a_late_joiner_and_an_idle_replica_load_a_snapshot(pair, address):
    a, b = pair
    door, crate = b.door, a.stack("one", 1)
    updates, _ = collect(a)
    a.add(2), metart.snapshot(a), crate.fill(1), a.door.move(4)
    assert (metart.replica(address).top.weight, door.x, b.total) == (2, 4, 2)
    deliver(updates, 3)
    assert [it.number for it in updates] == [2, 3, 4]


def test_the_log_is_trimmed_by_itself_but_not_past_an_observer(path, depot):
    a, b = metart.replica(path, depot.Depot), metart.replica(path)
    updates, subscription = collect(b)
    for _ in range(1200):
        a.add(1)
    deliver(updates, 1200)
    assert [it.number for it in updates] == list(range(1, 1201))
    subscription.cancel()
    eventually(lambda: [a.add(1) for _ in range(100)] and positions(path)[0] > 1200)
    assert metart.replica(path).total == b.total == a.total


def test_an_object_that_cannot_be_saved_replicates_from_the_log(address, depot):
    a, b = metart.replica(address, depot.Vault), metart.replica(address)
    made = a.make(1)
    found = b.get(1)
    b.make(2)
    made.move(1), found.move(2)
    with pytest.raises(metart.StreamError):
        metart.snapshot(a)
    assert metart.replica(address).get(1).x == 3
    a.roll()
    with pytest.raises(metart.DivergedError, match="count"):
        b.get(1)


def test_a_random_number_or_a_clock_stops_a_replica_with_the_field(pair, address):
    a, b = pair
    a.roll()
    for _ in range(2):
        with pytest.raises(metart.DivergedError, match="`Depot::luck` differs"):
            b.size()
    metart.snapshot(a)
    c = metart.replica(address)
    view = metart.reader(c, stale=True)
    assert c.luck == a.luck
    a.stack("one", 1), a.stamp()
    with pytest.raises(metart.DivergedError, match=r"top\.weight"):
        c.size()
    with pytest.raises(metart.DivergedError):
        view.size()


def test_an_object_whose_writer_has_diverged_and_gone_is_recovered(address, depot):
    writer = metart.replica(address, depot.Depot)
    writer.add(3), writer.roll(), metart.close(writer)
    with pytest.raises(metart.DivergedError, match="recover"):
        metart.replica(address)
    found = metart.recover(address)
    metart.snapshot(found)
    assert (metart.replica(address).luck, found.total) == (found.luck, 3)


def test_what_reads_and_then_writes_is_one_step(pair, spawn):
    a, _ = pair
    a.weights, a.codes = range(40), range(20)
    other = spawn("print()\nfor n in range(1, 40, 4): it.weights.remove(n); print(it.codes.pop())")
    other.stdout.readline()
    taken = [a.weights.remove(n) or a.codes.pop() for n in range(3, 40, 4)]
    assert sorted(taken + [int(it) for it in other.stdout]) == list(range(20))
    assert a.weights == list(range(0, 40, 2))
    with pytest.raises(ValueError, match="read-only"):
        numpy.asarray(a.weights)[0] = 1


def test_a_lock_is_not_shared_by_two_tasks(path, depot):
    async def add():
        with metart.locked(a):
            await asyncio.sleep(0)
            a.add(1)

    async def both():
        return await asyncio.gather(add(), add(), return_exceptions=True)

    a = metart.replica(path, depot.Depot)
    assert ("another task" in str(asyncio.run(both())[1]), a.total) == (True, 1)


def test_an_out_parameter_comes_back_or_is_refused(path):
    lib = shared_module("module", "outputs", "tests/replicas/outputs/outputs.h")
    queue = metart.replica(path, lib.Queue)
    for method in queue.list, queue.first:
        with pytest.raises(metart.Error, match="cannot give its parts"):
            method(metart.Out())
    queue.read(lib.Tally())
    with pytest.raises(metart.Error, match="has taken effect"):
        queue.count(lib.Tally())


def test_mutable_and_uninitialised_fields_are_no_divergence(pair, path, depot):
    a, b = pair
    b.sum(), metart.verify(a), b.sum()
    first = metart.replica(path.with_name("pad.db"), depot.Scratchpad)
    first.write(1)
    assert metart.replica(path.with_name("pad.db")).used == 1


def test_another_class_or_signature_is_refused(pair, address, depot):
    with pytest.raises(TypeError, match="holds a `Depot`"):
        metart.replica(address, depot.Vault)
    other = subprocess.run(
        [ROOT / "tests/fixture", "module", "depot", "tests/replicas/other/depot.h"],
        check=True,
        stdout=subprocess.PIPE,
        text=True,
    )
    code = "import metart, sys; metart.replica(sys.argv[2], metart.load(sys.argv[1]).Depot)"
    command = [sys.executable, "-c", code, other.stdout.strip(), address]
    assert b"signature" in subprocess.run(command, capture_output=True, check=False).stderr


def test_a_failed_constructor_leaves_no_object(address, depot):
    with pytest.raises(ValueError, match="negative"):
        metart.replica(address, depot.Depot, "x", -1)
    with pytest.raises(metart.Error, match="no replica"):
        metart.replica(address)
    assert metart.replica(address, depot.Depot, capacity=3, name="y").capacity == 3


def test_another_file_is_left_alone(tmp_path, depot):
    text, database = tmp_path / "notes.txt", tmp_path / "other.db"
    text.write_text("some notes\n" * 50)
    with sqlite3.connect(database) as other:
        other.execute("CREATE TABLE log (line)")
    for file in (text, database):
        before = file.read_bytes()
        with pytest.raises(metart.Error, match="some other file"):
            metart.replica(file, depot.Depot)
        assert file.read_bytes() == before


def test_a_damaged_record_is_refused(path, depot):
    metart.replica(path, depot.Depot).note("pear")
    with sqlite3.connect(path) as database:
        for at, record in database.execute("SELECT * FROM log").fetchall():
            changed = record.replace(b"pear", b"bear")
            database.execute("UPDATE log SET record = ? WHERE position = ?", (changed, at))
    with pytest.raises(metart.Error, match="damaged"):
        metart.replica(path)


@pytest.mark.parametrize("method", ["crash", "quit"])
def test_a_call_that_crashes_is_left_out(pair, address, spawn, method):
    a, _ = pair
    writer = spawn(f"with metart.batched(it): it.add(1); it.{method}(); it.add(10)\nprint('on')")
    assert writer.communicate()[0] == ""
    assert (a.total, a.add(100), metart.replica(address).total) == (11, 111, 111)


def test_a_lock_makes_a_read_and_a_write_one_step(pair, spawn):
    code = "for _ in range(25):\n with metart.locked(it, lease=600): it.total = it.total + 1"
    assert [it.wait() for it in [spawn(code) for _ in range(3)]] == [0, 0, 0]
    assert pair[0].total == 75


def test_threads_take_turns(pair):
    def count(replica):
        for _ in range(20):
            with metart.locked(replica, lease=600), metart.locked(replica):
                replica.total = replica.total + 1

    threads = [threading.Thread(target=count, args=[it]) for it in (*pair, pair[0])]
    [it.start() for it in threads], [it.join() for it in threads]
    assert pair[1].total == 60


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGSTOP])
def test_a_holder_that_dies_or_stalls_loses_its_lock(pair, spawn, ending):
    holder = spawn(
        "try:\n with metart.locked(it, lease=0.2):\n  it.add(1); print(); input(); it.add(100)\n"
        "except metart.LockLostError: print(it.add(1000))"
    )
    holder.stdout.readline()
    holder.send_signal(ending)
    assert pair[0].add(10) == 11
    if ending == signal.SIGSTOP:
        holder.send_signal(signal.SIGCONT)
        assert holder.communicate("\n")[0] == "1011\n"


def test_a_forked_child_opens_its_own_replica(pair, address):
    def child():
        with pytest.raises(TypeError, match="fork"):
            pair[0].add(100)
        metart.replica(address).add(1)

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start(), process.join()
    assert (process.exitcode, pair[0].add(1)) == (0, 2)


def test_an_observer_gets_each_update_in_order(pair):
    a, b = pair
    updates, subscription = collect(b)
    with subscription:
        a.note("pear"), b.door.move(2), a.size()
        a.total = 3
        with pytest.raises(IndexError):
            a.withdraw(9)
        assert updates == []
        deliver(updates, 4)
    assert [(it.number, it.kind, it.target, it.name, it.args, it.is_local) for it in updates] == [
        (1, "call", "", "note", ("pear",), False),
        (2, "call", "door", "move", (2,), True),
        (3, "set", "", "total", (3,), False),
        (4, "call", "", "withdraw", (9,), False),
    ]
    assert "too little" in updates[3].error
    a.add(1), b.size(), metart.poll()
    assert len(updates) == 4


def test_an_error_of_a_callback_loses_no_update(pair):
    seen = []
    with metart.observe(pair[1], lambda it: seen.append(it.number) or 1 / (it.number - 1)):
        pair[0].add(1), pair[0].add(1)
        with pytest.raises(ZeroDivisionError):
            deliver(seen, 2)
        deliver(seen, 2)
    assert seen == [1, 2]


def test_the_descriptor_wakes_asyncio_and_then_rests(pair, spawn):
    async def watch():
        queue = asyncio.Queue()
        asyncio.get_running_loop().add_reader(metart.fileno(), metart.poll)
        with metart.observe(pair[0], queue.put_nowait):
            writer = spawn("for n in range(20): it.add(n)")
            found = [(await asyncio.wait_for(queue.get(), 120)).args[0] for _ in range(20)]
            writer.wait()
            eventually(lambda: metart.poll() or not select.select([metart.fileno()], [], [], 0)[0])
            return found

    assert asyncio.run(watch()) == list(range(20))


def test_a_closed_replica_gives_errors(pair):
    door = pair[0].door
    metart.close(pair[0])
    with pytest.raises(ReferenceError, match="closed"):
        door.move(1)


def test_box2d_with_a_joint(address, real_library):
    box2d = real_library("box2d")
    a = metart.replica(address, box2d.b2World, box2d.b2Vec2(0, -10))
    b = metart.replica(address)
    definition, box = box2d.b2BodyDef(), box2d.b2PolygonShape()
    box.SetAsBox(5, 1)
    ground = a.CreateBody(definition)
    ground.CreateFixture(box, 0)
    definition.type, fixture, bodies = box2d.b2_dynamicBody, box2d.b2FixtureDef(), []
    box.SetAsBox(0.5, 0.5)
    fixture.shape, fixture.density = box, 1
    for height in (2, 4):
        definition.position = (0, height)
        bodies.append(a.CreateBody(definition))
        bodies[-1].CreateFixture(fixture)
    joint = box2d.b2DistanceJointDef()
    joint.Initialize(*bodies, (0, 2), (0, 4))
    a.CreateJoint(joint)
    for step in range(40):
        b.Step(1 / 60, 8, 3)
        bodies[0].ApplyForceToCenter((step, 0), True)
    metart.verify(a)
    for world in (b, metart.replica(address)):
        top = metart.reader(world).GetBodyList().GetPosition()
        assert (top.x, top.y) == (bodies[1].GetPosition().x, bodies[1].GetPosition().y)
        assert (world.GetJointCount(), top.y < 4) == (1, True)


def test_tinyxml2_and_pugixml(path, real_library):
    xml = real_library("tinyxml2").tinyxml2
    a, b = metart.replica(path, xml.XMLDocument), metart.replica(path)
    a.Parse("<shelf><book/></shelf>")
    book, made = b.RootElement().FirstChildElement("book"), b.NewElement("page")
    a.RootElement().InsertFirstChild(a.NewElement("lamp"))
    book.InsertEndChild(made)
    made.SetAttribute("number", 7)
    metart.snapshot(a)
    book.SetAttribute("read", True)
    book = metart.reader(metart.replica(path)).RootElement().LastChildElement()
    assert (book.FirstChildElement().IntAttribute("number"), book.BoolAttribute("read")) == (
        7,
        True,
    )

    pugi, path = real_library("pugixml").pugi, path.with_name("pugi.db")
    a, b = metart.replica(path, pugi.xml_document), metart.replica(path)
    root = a.append_child("shelf")
    found = b.child("shelf")
    root.append_child("book").append_attribute("pages").set_value(3)
    found.append_child("lamp")
    assert [it.name() for it in root.children()] == ["book", "lamp"]
    assert found.child("book").attribute("pages").as_int() == 3


def test_an_object_that_a_pool_has_taken_back_is_gone(path, real_library):
    box2d = real_library("box2d")
    a, b = metart.replica(path, box2d.b2World, (0, -10)), metart.replica(path)
    definition = box2d.b2BodyDef()
    kept, doomed = a.CreateBody(definition), a.CreateBody(definition)
    seen = b.GetBodyList()
    with metart.locked(a):
        a.DestroyBody(doomed)
        a.CreateBody(definition)  # It takes the same place.
    for use in (seen.GetAngle, lambda: seen.SetBullet(True), lambda: a.DestroyBody(doomed)):
        with pytest.raises(ReferenceError):
            use()
    kept.SetType(box2d.b2_dynamicBody), kept.SetAwake(False)
    assert (b.GetBodyCount(), kept.IsAwake()) == (2, False)

    xml, path = real_library("tinyxml2").tinyxml2, path.with_name("xml.db")
    a, b = metart.replica(path, xml.XMLDocument), metart.replica(path)
    a.Parse("<shelf><book/></shelf>")
    book = metart.reader(b).RootElement().FirstChildElement()
    a.RootElement().DeleteChildren()
    with pytest.raises(ReferenceError):
        book.Name()


def test_a_callback_cannot_change_the_parts_that_it_is_given(path, real_library):
    box2d, masses = real_library("box2d"), []

    class Query(box2d.b2QueryCallback):
        def ReportFixture(self, fixture):
            masses.append(fixture.GetDensity())
            with pytest.raises(TypeError):
                fixture.GetBody().SetBullet(True)
            return True

    world, area = metart.replica(path, box2d.b2World, (0, -10)), box2d.b2AABB()
    world.CreateBody(box2d.b2BodyDef()).CreateFixture(box2d.b2CircleShape(), 3)
    area.lowerBound, area.upperBound = (-1, -1), (1, 1)
    world.QueryAABB(Query(), area)
    assert masses == [3]


def test_the_nodes_of_a_document_outlast_other_updates_and_snapshots(path, real_library):
    pugi = real_library("pugixml").pugi
    a, b = metart.replica(path, pugi.xml_document), metart.replica(path)
    a.load_string("<shelf><book n='1'/><book n='2'/></shelf>")
    first, lamp = a.first_child().first_child(), a.first_child().append_child("lamp")
    for book in b.child("shelf").children("book"):
        book.attribute("n").set_value(book.attribute("n").as_int() + 10)
    for found in b.select_nodes("//book"):
        found.node().set_name("tome")
    b.first_child().prepend_child("vase")
    metart.snapshot(a)
    first.text().set("old"), lamp.set_name("torch")
    shelf = metart.replica(path).first_child()
    assert [(it.name(), it.attribute("n").as_int(), it.text().get()) for it in shelf] == [
        ("vase", 0, ""),
        ("tome", 11, "old"),
        ("tome", 12, ""),
        ("torch", 0, ""),
    ]

    json, path = real_library("jsoncpp").Json, path.with_name("json.db")
    a = metart.replica(path, json.Value)
    numbers = a["deep"]["numbers"]
    numbers.append(1), metart.snapshot(a), numbers.append(2)
    assert [it.asInt() for it in metart.replica(path)["deep"]["numbers"]] == [1, 2]


def test_no_snapshot_is_taken_by_itself_while_it_would_end_a_part(path, depot):
    def add_a_megabyte():
        a.name = "x" * 1_100_000
        return positions(path)[0] > 1

    a = metart.replica(path, depot.Depot)
    dropped = a.stack("loose", 1)
    a.top = None
    assert not any(add_a_megabyte() for _ in range(3))
    dropped.fill(1)
    a.adopt(dropped)
    eventually(add_a_megabyte)
    dropped.fill(1)
    assert metart.replica(path).top.weight == 3


def test_a_log_that_has_got_trimmed_records_back_still_opens(path, depot):
    a = metart.replica(path, depot.Depot)
    a.add(1), a.add(2)
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        trimmed = database.execute("SELECT * FROM log WHERE position > 2").fetchall()
        metart.snapshot(a), a.add(4)
        database.executemany("INSERT INTO log VALUES (?, ?)", trimmed)
    assert metart.replica(path).total == 7


def test_the_sample_shares_a_world(tmp_path, real_library):
    def start(name):
        script, module = ROOT / "cpp-samples/shared-world" / name, real_library("box2d").__file__
        command = [sys.executable, "-B", script, tmp_path / "world.db", "--module", module]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    processes = [start("simulate.py"), start("play.py")]
    simulated, played = (it.communicate()[0].splitlines() for it in processes)
    assert [it.returncode for it in processes] == [0, 0]
    assert simulated[-1] == played[-1] and played[-1].startswith("The ball rests at x = ")
    assert float(played[-1].split()[-1]) > 1
