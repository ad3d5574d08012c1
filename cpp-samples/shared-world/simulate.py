"""Steps the shared world, until another process has kicked the ball and it rests."""

import time

from world import is_over, report, world

STEP = 1 / 30

print("Stepping the world. Run play.py on the same address.", flush=True)
while not is_over():
    world.Step(STEP, 8, 3)
    time.sleep(STEP)
report()
