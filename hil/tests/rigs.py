"""Emulated boxes on ports, and a scripted operator, for the tests of `chamber rig`."""

import threading
from contextlib import ExitStack, contextmanager

import yaml

from chamber.rig.operator import Operator
from chamber.sim.paw import Paw
from hil.box import EmulatedBox, reference_rig
from hil.serve import Pacer, on_a_port


def rig_file(folder, name="box1", **fields):
    path = folder / f"{name}.yaml"
    fields = {"name": name, "board": "uno", "search": str(folder / "*.port"), **fields}
    path.write_text(yaml.safe_dump(fields))
    return path


def box_of(name="box1", board="uno", **options):
    return EmulatedBox(reference_rig(name, board=board), Paw([]), **options)


@contextmanager
def plugged(folder, *boxes):
    with ExitStack() as stack:
        ports = (on_a_port(box, folder / f"{n}.port") for n, box in enumerate(boxes))
        sockets, stop = [*map(stack.enter_context, ports)], threading.Event()
        thread = threading.Thread(target=Pacer(sockets).run, args=(stop.is_set,))
        thread.start()
        stack.callback(thread.join)
        stack.callback(stop.set)
        yield sockets


def scripted(reply):
    async def ask(question):
        return reply(question)

    return Operator(lambda _: None, ask)
