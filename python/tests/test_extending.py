"""Real libraries, extended from Python in the ways that their manuals teach."""

import gc

import pytest
from conftest import shared_module

import metart


def test_box2d_reports_contacts_and_rays(real_library):
    b2 = real_library("box2d")
    world, events, kept = b2.b2World(b2.b2Vec2(0, -10)), [], []

    def add_box(kind, height):
        definition, shape = b2.b2BodyDef(), b2.b2PolygonShape()
        definition.type = kind
        definition.position.Set(0, height)
        shape.SetAsBox(1, 1)
        body = world.CreateBody(definition)
        body.CreateFixture(shape, 1)
        return body

    class Contacts(b2.b2ContactListener):
        def BeginContact(self, contact):
            kept.append(contact)
            events.append(contact.GetFixtureB().GetBody().GetPosition().y)

        def PostSolve(self, contact, impulse):
            events.append(impulse.normalImpulses[0] > 0)

    class Closest(b2.b2RayCastCallback):
        def ReportFixture(self, fixture, point, normal, fraction):
            self.body, self.height, self.normal = fixture.GetBody(), point.y, normal.y
            return fraction

    add_box(b2.b2_staticBody, -1)
    box = add_box(b2.b2_dynamicBody, 4)
    world.SetContactListener(Contacts())
    gc.collect()
    for _ in range(120):
        world.Step(1 / 60, 6, 2)
    assert events[0] == pytest.approx(1, abs=0.2)
    assert True in events[1:]
    with pytest.raises(ReferenceError):
        kept[0].IsTouching()

    closest = Closest()
    world.RayCast(closest, b2.b2Vec2(0, 10), b2.b2Vec2(0, -10))
    assert closest.body == box
    assert (closest.height, closest.normal) == pytest.approx((2, 1), abs=0.03)


def test_tinyxml2_is_visited(real_library):
    xml = real_library("tinyxml2").tinyxml2
    document, seen = xml.XMLDocument(), []
    document.Parse('<a x="1"><b>text</b><skip><c/></skip></a>')

    class Visitor(xml.XMLVisitor):
        def VisitEnter(self, element, attribute):
            seen.append((element.Name(), attribute and attribute.Value()))
            return element.Name() != "skip"

        def Visit(self, node):
            seen.append((type(node).__name__, node.Value()))
            return super().Visit(node)

    class Flat(xml.XMLPrinter):
        def CompactMode(self, element):
            return True

    assert document.Accept(Visitor())
    assert seen == [("a", "1"), ("b", None), ("XMLText", "text"), ("skip", None)]
    printer = Flat()
    document.Print(printer)
    assert printer.CStr() == '<a x="1"><b>text</b><skip><c/></skip></a>'


def test_bullet_moves_a_motion_state(real_library):
    bt = real_library("bullet")

    class Tracker(bt.btMotionState):
        def __init__(self):
            super().__init__()
            self.heights = []

        def getWorldTransform(self, transform):
            transform.setIdentity()
            transform.setOrigin(bt.btVector3(0, 10, 0))

        def setWorldTransform(self, transform):
            self.heights.append(transform.getOrigin().y())

    configuration = bt.btDefaultCollisionConfiguration()
    world = bt.btDiscreteDynamicsWorld(
        bt.btCollisionDispatcher(configuration),
        bt.btDbvtBroadphase(),
        bt.btSequentialImpulseConstraintSolver(),
        configuration,
    )
    body, ticks = bt.btRigidBody(1, Tracker(), bt.btSphereShape(1)), []
    world.addRigidBody(body)
    world.setInternalTickCallback(lambda world, step: ticks.append(step))
    gc.collect()
    for _ in range(61):
        world.stepSimulation(1 / 60)
    assert body.getMotionState().heights[-1] == pytest.approx(5, abs=0.2)
    assert ticks == pytest.approx([1 / 60] * 61)
    world.removeRigidBody(body)


def test_leveldb_sorts_by_a_comparator_on_its_own_thread_too(tmp_path):
    headers = ["leveldb/db.h", "leveldb/comparator.h"]
    level = shared_module("module", "leveldb_sorted", *headers, "-lleveldb").leveldb

    class Numeric(level.Comparator):
        def Compare(self, a, b):
            return int(a.ToString()) - int(b.ToString())

        def Name(self):
            return "numeric"

        def FindShortestSeparator(self, start, limit):
            assert int(start.value) <= int(limit.ToString())

        def FindShortSuccessor(self, key):
            pass

    options, opened = level.Options(), metart.Out()
    options.create_if_missing, options.comparator = True, Numeric()
    assert level.DB.Open(options, str(tmp_path / "db"), opened).ok()
    database = opened.value
    for key in [10, 9, 100, 2, *range(1000, 1300)]:
        assert database.Put(level.WriteOptions(), str(key), "v" * 100).ok()
    gc.collect()
    database.CompactRange(None, None)
    cursor, keys = database.NewIterator(level.ReadOptions()), []
    cursor.SeekToFirst()
    while cursor.Valid():
        keys.append(int(cursor.key().ToString()))
        cursor.Next()
    assert keys == [2, 9, 10, 100, *range(1000, 1300)]
