"""What a task measures, from its texts: the counts and the summaries."""

from chamber.errors import suggest
from chamber.protocol.kinds.states.declarations import Declarations
from chamber.protocol.kinds.states.expression import named
from chamber.protocol.kinds.states.program import MAX_WAIT_US, Count, Value
from chamber.protocol.kinds.states.quantities import TIME
from chamber.protocol.kinds.states.reader import Reader
from chamber.protocol.kinds.states.written import Formula, WrittenCount


def count_of(reader: Reader, declared: Declarations, written: WrittenCount) -> Count:
    known = {
        f"{lane}.{name}" if lane else name: (lane, name)
        for lane, states in reader.plan.lanes.items()
        for name in states
    }
    for state in written.states:
        if state.text not in known:
            hint = suggest(state.text, known)
            raise ValueError(f"{state.where}: in: {state.text[:60]} is not a state: {hint}")
    bin_us = None
    if written.bin:
        width = reader.value("bin", written.bin, {}, TIME)
        if not 1000 <= (bin_us := round(width.work_out({}))) <= MAX_WAIT_US:
            raise ValueError(f"{width.label}: a bin must be from 1 ms to 72 h")
    inputs = reader.value("input", written.inputs, declared.variables, channels="inputs")
    return Count(inputs, frozenset(known[state.text] for state in written.states), bin_us)


def summary_of(reader: Reader, declared: Declarations, name: str, formula: Formula) -> Value:
    counted = reader.counted
    value = reader.value(
        name, formula, declared.variables | {word: named(word) for word in counted}
    )
    if value.expression.kind.depth:
        raise ValueError(f"{value.label}: a summary is one value, not a list")
    for word in sorted(value.reads.intersection(counted)):
        if counted.count(word) + (word in declared.variables) > 1:
            raise ValueError(
                f"{value.label}: {word} names more than one of a variable, a count and an "
                "outcome: rename one"
            )
    return value
