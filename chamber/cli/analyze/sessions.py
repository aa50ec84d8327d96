"""`chamber analyze sessions`."""

from chamber.cli import options as opt
from chamber.cli.analyze.output import FIGURES, Csv, loaded, print_json, print_table
from chamber.cli.console import say

_SHOWN = {"session": "", "duration_s": ".1f", "presses": "", "rewards": ""}
_IF_ANY = {"drug": "", "shocks": "", "free_doses": "", "breakpoint": FIGURES, "excluded": ""}


def sessions(paths: opt.Paths, as_json: opt.Json = False, as_csv: Csv = False) -> None:
    """Every session: its totals, its doses, and a state task's summary.

    Example: chamber analyze sessions data --json
    """
    from chamber.analysis.frames import groups, records
    from chamber.analysis.labels import described

    with loaded(paths, with_excluded=True) as data:
        table, own = data.sessions, data.own_columns["sessions"]
    if as_json:
        found = records(table)
        others = {name for columns in own for name in columns} - {"breakpoint"}
        for record, columns in zip(found, own, strict=True):
            for name in others - columns.keys():
                del record[name]
            if summary := {c.source: record[n] for n, c in columns.items() if c.role == "summary"}:
                record["summary"] = summary
            if (ratio := record["breakpoint"]) is not None and ratio % 1 == 0:
                record["breakpoint"] = int(ratio)
        print_json(found)
    elif as_csv:
        print_table(table, False, True, {})
    else:
        for labels, rows in groups(table, "subject", "protocol", "origin"):
            say(f"\n{described(labels)}", "bold")
            shown = _SHOWN | {name: form for name, form in _IF_ANY.items() if rows[name].any()}
            shown |= {name: FIGURES for row in rows.index for name in own[row]}
            print_table(rows, False, False, shown)
