"""Usage: libraries.py BULLET PUGIXML JSONCPP TINYOBJLOADER. Prints rows for bench.py's table.

Times each feature of the package on real libraries, and the everyday ones through nanobind too.
"""

import copy
import itertools
import pickle
import sys
import time
import timeit
from typing import Any

import peer_libraries as peer

import metart

ITEMS = 10_000
SECONDS_A_ROUND = 0.005
ROUNDS = 15


def subjects(bullet: Any, pugi: Any, json: Any, obj: Any, array: Any) -> dict[str, Any]:
    """The objects that the statements use, made through one contestant's classes."""
    a, b, shape = bullet.btVector3(1, 2, 3), bullet.btVector3(4, 5, 6), bullet.btSphereShape(1)
    body = bullet.btRigidBody(1, None, shape, a)
    points = array()
    points.resize(ITEMS, a)

    document = pugi.xml_document()
    document.load_string("<all>" + '<one size="1"/>' * ITEMS + "</all>")
    parent = document.child("all")
    node = parent.first_child()

    record = json.Value()
    record["key"] = 3

    numbers, names = [0.5] * ITEMS, {str(number): "value" for number in range(ITEMS)}
    attributes, mesh, material = obj.attrib_t(), obj.mesh_t(), obj.material_t()
    attributes.vertices, mesh.indices = numbers, [obj.index_t()] * ITEMS
    material.unknown_parameter = names
    vertices, indices, parameters = attributes.vertices, mesh.indices, material.unknown_parameter
    keys = itertools.cycle(names)

    def walk() -> None:
        at = parent.first_child()
        while at:
            at = at.next_sibling()

    def fill() -> None:
        parameters.clear()
        for key in names:
            parameters[key] = "value"

    def drain() -> None:
        material.unknown_parameter = names
        while parameters:
            parameters.popitem()

    return locals()


def build() -> metart.Library:
    return metart.build("pugixml.hpp", ["pugixml"])


def pickled(value: object) -> object:
    return pickle.loads(pickle.dumps(value))


ONCE = {
    "return a reference to a number": "a.x()",
    "return an object": "a + b",
    "return a small value by reference": "body.getLinearVelocity()",
    "return a pointer": "body.getCollisionShape()",
    "return a handle by value": "node.next_sibling()",
    "pass a pointer that is kept": "body.setCollisionShape(shape)",
    "pass keywords": "body.setDamping(lin_damping=0.1, ang_damping=0.1)",
    "pass a new text each time": "parent.attribute(next(keys))",
    "index a class": "record['key']",
    "index the library's array": "points[5]",
    "index a vector of numbers": "vertices[5]",
    "index a vector of objects": "indices[5]",
    "index a map": "parameters['5']",
}

FOR_EACH_ITEM = {
    "iterate a vector of numbers": "list(vertices)",
    "iterate a vector of objects": "list(indices)",
    "iterate a map's items": "list(parameters.items())",
    "iterate the library's array": "list(points)",
    "iterate the library's iterators": "list(parent)",
    "step from handle to handle": "walk()",
    "assign a list of numbers": "attributes.vertices = numbers",
    "assign a dict": "material.unknown_parameter = names",
    "fill a map": "fill()",
}

# What a hand-written binding does not have.
OURS_ONCE = {
    "look up a class": "bullet.btVector3",
    "look up a name that is not there": "hasattr(bullet, 'absent')",
    "dir of Bullet": "dir(bullet)",
    "pass a tuple for an object": "body.setLinearVelocity((1, 2, 3))",
    "repr of a vector": "repr(a)",
    "repr of a rigid body": "repr(body)",
    "deepcopy of a vector": "deepcopy(a)",
    "pickle of a vector, and back": "pickled(a)",
    "build from the cache": "build()",
}

OURS_FOR_EACH_ITEM = {
    "deepcopy of a map": "deepcopy(material)",
    "fill a map, and pop all": "drain()",
}


def nanoseconds(statement: str, scopes: list[dict[str, Any]]) -> list[float]:
    timers = [timeit.Timer(statement, timer=time.thread_time, globals=it) for it in scopes]
    loops = max(1, int(SECONDS_A_ROUND / max(min(timers[0].repeat(2, 1)), 1e-7)))
    rounds = [[timer.timeit(loops) for timer in timers] for _ in range(ROUNDS)]
    return [min(times) * 1e9 / loops for times in zip(*rounds, strict=True)]


bullet, pugi, json, obj = map(metart.load, sys.argv[1:])
ours = subjects(
    bullet, pugi.pugi, json.Json, obj.tinyobj, bullet["btAlignedObjectArray<btVector3>"]
)
ours |= {"deepcopy": copy.deepcopy, "pickled": pickled, "build": build}
both = {"metart": ours, "nanobind": subjects(peer, peer, peer, peer, peer.Points)}
for cases, items, contestants in (
    (ONCE, 1, both),
    (FOR_EACH_ITEM, ITEMS, both),
    (OURS_ONCE, 1, {"metart": ours}),
    (OURS_FOR_EACH_ITEM, ITEMS, {"metart": ours}),
):
    for case, statement in cases.items():
        times = nanoseconds(statement, list(contestants.values()))
        for name, taken in zip(contestants, times, strict=True):
            print(f"{case}{', an item' * (items > 1)}\t{name}\t{taken / items:.1f}\t\t")
