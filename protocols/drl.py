"""A press is rewarded only if it comes `wait_us` or more after the press before."""

from chamber.stimulation import Train
from chamber.tasks import Box, lever_out, mark, pressed, stimulate


async def task(box: Box, train: Train, wait_us: int) -> None:
    # Of two rules that one press meets, the first wins.
    patient = pressed("left", wait_us=wait_us).then(mark("reward", "left"), stimulate(train))
    hasty = pressed("left").then(mark("too_soon", "left"))

    running = box.watch(patient, hasty, start_us=box.soon_us, opening=(lever_out("left"),))
    while not box.finishing:
        queued = box.watch(patient, hasty)  # it begins on the board, as the one before it ends
        await running
        running = queued
