"""Usage: libraries.py BULLET PUGIXML JSONCPP TINYOBJLOADER. Prints rows for bench.py's table.

Times each feature of the package on real libraries, for which there is no peer's binding.
"""

import copy
import pickle
import sys
import time
import timeit

import metart

ITEMS = 10_000
SECONDS_A_ROUND = 0.005
ROUNDS = 9

bullet, pugi, json, obj = map(metart.load, sys.argv[1:])
pugi, json, obj = pugi.pugi, json.Json, obj.tinyobj

a, b, shape = bullet.btVector3(1, 2, 3), bullet.btVector3(4, 5, 6), bullet.btSphereShape(1)
body = bullet.btRigidBody(1, None, shape, a)
points = bullet["btAlignedObjectArray<btVector3>"]()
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


def walk() -> None:
    at = parent.first_child()
    while at:
        at = at.next_sibling()


def drain() -> None:
    material.unknown_parameter = names
    while parameters:
        parameters.popitem()


def build() -> metart.Library:
    return metart.build("pugixml.hpp", ["pugixml"])


def pickled(value: object) -> object:
    return pickle.loads(pickle.dumps(value))


ONCE = {
    "look up a class": "bullet.btVector3",
    "look up a name that is not there": "hasattr(bullet, 'absent')",
    "dir of Bullet": "dir(bullet)",
    "return a reference to a number": "a.x()",
    "return an object": "a + b",
    "return a pointer": "body.getCollisionShape()",
    "return a handle by value": "node.next_sibling()",
    "pass a pointer that is kept": "body.setCollisionShape(shape)",
    "pass keywords": "body.setDamping(lin_damping=0.1, ang_damping=0.1)",
    "pass a tuple for an object": "body.setLinearVelocity((1, 2, 3))",
    "index a class": "record['key']",
    "index a vector of numbers": "vertices[5]",
    "index a vector of objects": "indices[5]",
    "index a map": "parameters['5']",
    "repr of a vector": "repr(a)",
    "repr of a rigid body": "repr(body)",
    "deepcopy of a vector": "deepcopy(a)",
    "pickle of a vector, and back": "pickled(a)",
    "build from the cache": "build()",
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
    "deepcopy of a map": "deepcopy(material)",
    "fill a map, and pop all": "drain()",
}


def nanoseconds(statement: str) -> float:
    timer = timeit.Timer(
        statement, timer=time.thread_time, globals=globals() | {"deepcopy": copy.deepcopy}
    )
    loops = max(1, int(SECONDS_A_ROUND / max(min(timer.repeat(2, 1)), 1e-7)))
    return min(timer.repeat(ROUNDS, loops)) * 1e9 / loops


for cases, items, note in (ONCE, 1, ""), (FOR_EACH_ITEM, ITEMS, ", an item"):
    for case, statement in cases.items():
        print(f"{case}{note}\tmetart\t{nanoseconds(statement) / items:.1f}\t\t")
