"""What both processes have in common: a Box2D world with a floor and a ball, as a replica."""

import argparse
from typing import Any

import metart

parser = argparse.ArgumentParser(description="Run simulate.py and play.py on the same address.")
parser.add_argument("address", help="a path, or nats://HOST:PORT/NAME")
parser.add_argument("--module", help="a module of Box2D; by default one is built and cached")
options = parser.parse_args()

box2d: Any = (
    metart.load(options.module)
    if options.module
    else metart.build("box2d/box2d.h", libraries=["box2d"])
)
world = metart.replica(options.address, box2d.b2World, box2d.b2Vec2(0, -10))

# Whichever process comes first makes the bodies.
with metart.locked(world, lease=60):
    if world.GetBodyCount() == 0:
        definition, floor = box2d.b2BodyDef(), box2d.b2PolygonShape()
        floor.SetAsBox(1000, 0.5)
        world.CreateBody(definition).CreateFixture(floor, 0)
        definition.type, definition.position = box2d.b2_dynamicBody, (0, 3)
        definition.fixedRotation, circle = True, box2d.b2CircleShape()
        circle.m_radius = 0.5
        world.CreateBody(definition).CreateFixture(circle, 1)

# Box2D lists the newest body first.
ball = world.GetBodyList()


def is_over() -> bool:
    """Whether the ball has been kicked, and has come to rest."""
    return bool(ball.GetPosition().x > 0 and not ball.IsAwake())


def report() -> None:
    print(f"The ball rests at x = {ball.GetPosition().x!r}")
