"""`chamber analyze trials`."""

from chamber.cli import options as opt
from chamber.cli.analyze.output import FIGURES, Csv, loaded, print_table
from chamber.cli.console import say

_SHOWN = {
    **dict.fromkeys(("trial", "kind", "sweep"), ""),
    **{"price_s": ".4g", "frequency_hz": ".4g", "probability": "g", "rewards": ""},
    **{"time_allocation": ".3f", "later": ".3f", "first_pause_s": "", "note": ""},
}


def _note(complete: bool, paused_s: float, paused_by: str) -> str:
    notes = [] if complete else ["incomplete"]
    if paused_by:
        notes.append(f"paused for {paused_s:.1f} s ({paused_by})")
    return ", ".join(notes)


def _bins(counts: list[float]) -> str:
    return " ".join(f"{count:.0f}" for count in counts if count >= 0)


def trials(paths: opt.Paths, as_json: opt.Json = False, as_csv: Csv = False) -> None:
    """Every trial: its time allocation, or a state task's outcome and counts.

    Example: chamber analyze trials data/DE15 --csv > DE15.csv
    """
    from chamber.analysis.prose import figure
    from chamber.analysis.state_task import state_plan

    with loaded(paths) as data:
        table = data.trials
    if as_json or as_csv:
        print_table(table, as_json, as_csv, {})
        return
    table = table.copy()
    pauses = zip(table["first_pause_s"], table["first_pause_censored"], strict=True)
    table["first_pause_s"] = [figure(s, ".2f") + ("+" if cut else " ") for s, cut in pauses]
    table["later"] = table["time_allocation_later"]
    table["note"] = [*map(_note, table["complete"], table["paused_s"], table["paused_by"])]
    by_session, has_footnote = dict(iter(table.groupby("session_row"))), False
    for row, path in enumerate(data.sessions["path"]):
        say(f"\n{path}{'' if row in by_session else ': no trials'}", "bold")
        if row not in by_session:
            continue
        rows, own = by_session[row], data.own_columns["trials"][row]
        shown = {name: FIGURES for name, column in own.items() if column.role != "bin"}
        if state_plan(data.recordings[row]) or not rows["clock_s"].any():
            # The columns above may have taken the place of the task's own `note` or `later`.
            rows = data.trials.loc[rows.index].assign(**{"(note)": rows["note"]})
            shown |= {"(note)": ""} if rows["(note)"].any() else {}
            for name in dict.fromkeys(c.source for c in own.values() if c.role == "bin"):
                bins = [key for key, column in own.items() if column[:2] == ("bin", name)]
                rows[f"{name} by bin"] = [*map(_bins, rows[bins].to_numpy().tolist())]
                shown[f"{name} by bin"] = ""
            standard = {"trial": "", "start_s": ".3f", "presses": "", "rewards": ""}
            print_table(rows, False, False, standard | shown)
        else:
            print_table(rows, False, False, _SHOWN | shown)
            has_footnote = True
    if has_footnote:
        say("\nlater: without the first reward encounter. +: the trial ended before any press.")
