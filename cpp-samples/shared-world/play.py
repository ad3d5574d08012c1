"""Kicks the shared ball, and draws it after each step that the other process makes."""

from world import ball, is_over, report, world

import metart


def draw(update: metart.Update) -> None:
    if update.name == "Step":
        place = ball.GetPosition()
        print(f"{update.number:5} {' ' * int(place.x * 10)}o  height {place.y:.2f}")


with metart.observe(world, draw):
    ball.SetLinearVelocity((2, 0))
    while not is_over():
        metart.poll(1)
report()
