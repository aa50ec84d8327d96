"""`chamber check`."""

from math import inf

from chamber.cli.console import say, show
from chamber.config import document
from chamber.config.fields import plain
from chamber.config.subject import DEMO_WEIGHT_G, Subject, SubjectFile
from chamber.errors import InputError
from chamber.protocol.file import Stop
from chamber.protocol.kinds.states import flaws
from chamber.protocol.kinds.states.describe import diagram, dose_limits
from chamber.protocol.kinds.states.most import SessionLimits
from chamber.protocol.kinds.states.plan import States
from chamber.protocol.loader import SHIPPED, Phase, shipped
from chamber.protocol.plan import Plan, time_range, trains_of
from chamber.stimulation import pulse_words
from chamber.study.prepare import Inputs
from chamber.study.segments import LONGEST_WITHOUT_LIMIT_US, NEEDS_A_TIME_LIMIT
from chamber.units import MINUTE, clock, duration, number


def _show_longest(plan: Plan, stop: Stop) -> None:
    longest_us = min(plan.longest_us(stop.rewards or inf), stop.after_us or inf)
    say(f"Longest real time: {'no bound' if longest_us == inf else clock(int(longest_us))}")
    if stop.rewards:
        say(f"Most rewards in a session: {stop.rewards}")
    if longest_us > LONGEST_WITHOUT_LIMIT_US and not stop.after_us:
        say(f"It {NEEDS_A_TIME_LIMIT}.", "yellow")


def _show_amount(most: float, subject_file: SubjectFile) -> None:
    if not (most and (stimulus := subject_file.subject.stimulus)):
        return
    name, unit = stimulus.amount_dimension.name, stimulus.large_amount_unit
    say(f"Most {name} in a session: {'no bound' if most == inf else f'{most / 1000:.4g} {unit}'}")
    if most > (cap := subject_file.max_amount):
        say(f"It would end early at the subject's max_{name}, {cap / 1000:.4g} {unit}.", "yellow")


def _show_rate_caps(plan: Plan, subject: Subject) -> None:
    trains = stimulation_us = 0
    for train, cycle_us, pressed in plan.quickest_trains():
        trains = max(trains, count := -(-MINUTE // cycle_us))
        if not pressed or train.duration_us > subject.uncounted_train_us:
            stimulation_us = max(stimulation_us, count * train.duration_us)
    for key, most, cap, shown in (
        ("max_stimulation_a_minute", stimulation_us, subject.stimulation_cap_us, duration),
        ("max_trains_a_minute", trains, subject.max_trains_a_minute, str),
    ):
        if cap and most >= cap:
            say(
                f"A fast rat could reach {key}, {shown(cap)}, and be paused for a minute.", "yellow"
            )


def _show_states(plan: States, stop: Stop, inputs: Inputs) -> None:
    for warning in flaws.warnings(plan):
        say(warning, "yellow")
    if plan.uses_weight:
        say(f"It needs today's weight. These figures are for {number(DEMO_WEIGHT_G)} g.")
    if plan.needed_calibrations and not inputs.rig_file:
        say("With no --rig, these figures use the calibrations of the simulated box.")
    limit_us, cap = stop.after_us or inf, stop.rewards or inf
    limits = SessionLimits(plan.program, plan.doses, limit_us, cap, inputs.channels)
    for line in dose_limits(limits):
        say(line)


def _as_typed(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_as_typed, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key}: {_as_typed(each)}' for key, each in value.items())}}}"
    return str(value or "none")


def _show_phase(phase: Phase, inputs: Inputs) -> None:
    task = phase.task
    plan = task.resolve(inputs.subject_file.ceiling)
    if phase.parameters:
        values = (f"{name} = {_as_typed(plain(value))}" for name, value in phase.parameters.items())
        say(f"Parameters: {', '.join(values)}")
    if phase.lacking:
        say("Not ready: the subject has no fhm or pe yet, so typical values are used.", "yellow")
    if train := task.train:
        ceiling = inputs.subject_file.ceiling
        given = [each.strength for each in plan.trains]
        given = given or [train.strength or inputs.subject_file.subject.strength]
        strength = " to ".join(map(ceiling.stimulus.words, sorted({min(given), max(given)})))
        pulses = f"{pulse_words(train.pulse_us, ceiling.biphasic, ceiling.gap_us)} at {strength}"
        say(f"Trains: {duration(train.duration_us)} of {pulses}")
    for item in task.describe(inputs.subject_file.ceiling):
        if isinstance(item, str):
            say(item)
        else:
            show(item, zip(*item.values(), strict=True))
    limit_us = task.stop.after_us or inf
    if isinstance(plan, States):
        _show_states(plan, task.stop, inputs)
    else:
        expected_us = (min(time_us, limit_us) for time_us in plan.length_us())
        say(f"Expected length of a session: {time_range(*expected_us)}")
    _show_longest(plan, task.stop)
    _show_amount(plan.most_amount(limit_us), inputs.subject_file)
    _show_rate_caps(plan, inputs.subject_file.subject)
    say(f"Channels needed: {', '.join(sorted(plan.needed_channels))}")


def show_shipped() -> None:
    trees = {name: document.read(SHIPPED / f"{name}.yaml")[0] for name in shipped()}
    show(("name", "content"), ((name, tree.get("description")) for name, tree in trees.items()))


def show_diagrams(inputs: Inputs) -> None:
    """One for each phase that is a state task, with an empty line between them."""
    plans = (phase.task.resolve(inputs.subject_file.ceiling) for phase in inputs.study.phases)
    if not (diagrams := [diagram(plan) for plan in plans if isinstance(plan, States)]):
        raise InputError(f"--diagram: {inputs.study.name} is not written with `task: states`")
    say("\n\n".join(dict.fromkeys(diagrams)))


def show_plan(inputs: Inputs) -> None:
    study, subject_file = inputs.study, inputs.subject_file
    say(f"{study.name}{f': {study.description}' if study.description else ''}", "bold")
    say(f"Subject: {subject_file.subject.id} ({subject_file.ceiling.subject_file})")
    for count, phase in enumerate(study.phases, 1):
        if until := phase.until:
            end = "you run `chamber phase --to next`" if until.word_of else until.words
            say(f"\nPhase {count}, {phase.name}: until {end}", "bold")
        _show_phase(phase, inputs)
    known = {name for phase in study.phases for name in phase.parameters}
    if unused := [name for name in subject_file.subject.parameters if name not in known]:
        names = ", ".join(unused)
        say(f"The subject's parameters that this protocol does not use: {names}", "yellow")
    if where := subject_file.example_line(trains_of(*inputs.plans)):
        say(f"{where}: no real box runs this until the line `example` is deleted", "yellow")
    say(f"\nOK{f' on {inputs.rig_file.rig.name}' if inputs.rig_file else ''}", "green")
