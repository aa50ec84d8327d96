"""The starting files of `chamber new`."""

import json
from pathlib import Path

from chamber.config.document import read_bytes
from chamber.config.fields import Name, option
from chamber.config.rig import BoxName
from chamber.errors import InputError
from chamber.protocol.loader import locate
from chamber.protocol.reference import schema_text

SUBJECT = """\
# One animal. Every value here is an example: set each from this animal's own screening.
example: yes            # delete this line when you have done so: until then, it gets no real train
id: {name}
current: 400 uA         # of every pulse; for light, `power: 10 mW`, with both frequencies halved
max_frequency: 160 Hz   # the highest that it tolerates; nothing may exceed it
# An animal that gets no stimulation needs neither of those two lines, nor fhm.

# Present estimates, which aim the sweeps. Screening and the first two training sweeps need none.
fhm: 60 Hz              # the frequency of a half-maximal reward
pe: 12 s                # the price at which it works half the time for the best reward

# parameters:           # its own values for protocols' parameters
#   risky_lever: left
# swap: {{active: inactive}}   # two channels change places, for counterbalancing
"""

RIG = """\
# One box.
name: {name}
board: uno              # or mega; or firmata
# port: COM3            # tried first; without it, every Arduino is asked for its name
debounce: 5 ms

pins:                   # every channel that is wired; leave out what the box lacks
  lever_left: 2         # a switch to ground; otherwise {{pin: 2, active: high}}
  lever_right: 3
  extend_left: 4        # high puts the lever out; otherwise {{pin: 4, active: low}}
  extend_right: 5
  house: 6
  cue_left: 7
  cue_right: 8
  pulse: 9              # these two are the timer's own pins, and cannot be moved
  shunt: 10             # needed, unless the stimulator shorts the electrode by itself
  feeder: A0            # to count in pellets, give one pellet's pulse: {{pin: A0, pellet: 50 ms}}
  # magazine: {{pin: A4, is: beam}}   # any other name, as your protocol has it
  # pump: {{pin: A5, is: pump, longest: 10 s, flow: 0.1 mL in 3.5 s}}
  # sync: A1            # pulses at random intervals, for aligning with other recordings
  # ttl: A2             # with `ttl: [reward, lever_down]`, a copy of those events

stimulator: gated       # an isolator with a dial; the manual has analog, stimjim and lasers

limits:                 # checked when files load, and again on the board
  current: 1000 uA
  frequency: 1000 Hz
  pulse: 500 us
  train: 2 s
"""


DAY = """\
# One day in the room: `chamber run --day {name}`. Paths are relative to this file.
boxes:
  - {{rig: box1.yaml, subject: DE15.yaml, protocol: triads}}
  - rig: box2.yaml
    subject: DE16.yaml
    protocol: frequency-sweep
    for: 2 h
    then:               # each waits for your word, once the box is free
      - {{subject: DE17.yaml, protocol: screening}}

# on_alarm: echo "$CHAMBER_BOX $CHAMBER_MESSAGE" >> alarms.txt
"""


def write_starter(kind: str, path: Path, protocol: str) -> Path:
    path = path if path.suffix.lower() in (".yaml", ".yml") else path.with_name(f"{path.name}.yaml")
    companions = []
    if kind == "protocol":
        original = locate(protocol)[0]
        text = read_bytes(original).decode("utf-8-sig", errors="replace")
        companions = [script for script in [original.with_suffix(".py")] if script.is_file()]
    elif kind == "day":
        text = DAY.format(name=path.name)
    else:
        name = option(Name if kind == "subject" else BoxName, path.stem, f"the name of {path}")
        text = (SUBJECT if kind == "subject" else RIG).format(
            name=json.dumps(name, ensure_ascii=False)
        )
    if path.exists():
        raise InputError(f"{path}: this exists already, and will not be overwritten")
    schema = path.with_name(f"{kind}.schema.json")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"# yaml-language-server: $schema={schema.name}\n{text}", "utf-8", newline="")
    schema.write_text(schema_text(kind), "utf-8")
    for script in companions:
        if not path.with_name(script.name).exists():
            path.with_name(script.name).write_bytes(script.read_bytes())
    return path
