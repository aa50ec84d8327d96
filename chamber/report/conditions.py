"""The conditions of a report: their names, and which are compared if the user does not say."""

from dataclasses import replace

from pandas import DataFrame

from chamber.analysis.dataset import Dataset
from chamber.analysis.labels import phase_label, reference_drug
from chamber.analysis.mountain.options import Options
from chamber.errors import InputError


def phase_labels(data: Dataset) -> list[str]:
    """Return each trial's phase, by the name in its study. A protocol's only phase has no label."""
    grouped = data.trials.groupby(["session_row", "phase"], sort=False)
    found, labels = grouped.size().index.tolist(), []
    several = {row for row, phase in found if phase != 1}
    for row, phase in found:
        course = data.recordings[row].header.protocol.get("course", ())
        if len(course) > 1 and 0 < phase <= len(course):
            labels.append(phase_label(phase, course[phase - 1].get("name")))
        else:
            labels.append(phase_label(phase) if row in several else "")
    return [*map(labels.__getitem__, grouped.ngroup().tolist())]


def compared(trials: DataFrame, asked: Options) -> tuple[Options, list[str]]:
    """Return the options, and any notes. With no `by`, drug labels are compared. So are phases,
    unless they compare probabilities or drug labels within themselves."""
    if asked.by:
        return asked, []
    by, notes = [], []
    if trials["drug"].nunique() > 1 and "drug" not in asked.pool:
        labels = {label.casefold() for label in trials["drug"].unique()}
        named = (text for text in asked.reference if text.strip().casefold() in labels)
        try:
            reference_drug(trials["drug"].unique(), next(named, None))
            by.append("drug")
        except InputError as error:
            notes.append(f"The drug labels are not compared: {error}.")
    for _, own in () if "phase" in asked.pool else trials.groupby("protocol"):
        is_plain = own.groupby("phase")["drug"].nunique().max() == own["probability"].min() == 1
        if own["phase"].nunique() > 1 and is_plain:
            return replace(asked, by=[*by, "phase"]), notes
    return replace(asked, by=by), notes
