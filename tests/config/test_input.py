"""Files as people write them, rightly and wrongly."""

import json
from decimal import Decimal

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from chamber import units
from chamber.protocol.loader import SHIPPED, shipped
from chamber.protocol.reference import schema_text
from chamber.study.prepare import load_inputs
from tests.support import (
    ROOT,
    SUBJECT,
    Holder,
    command,
    edited,
    header_for,
    refusal,
    simulate,
    write,
)


@pytest.mark.parametrize(
    ("dimension", "text", "value"),
    [
        *((units.CURRENT, text, 400) for text in ("400 uA", "400µA", "400 μA", "0.4 mA", "4e2 UA")),
        (units.FREQUENCY, "160 hz", 160),
        (units.DURATION, "9 sec", 9_000_000),
        (units.DURATION, "2 h", 7_200_000_000),
        (units.DURATION, ".1\u00a0ms", 100),
    ],
)
def test_quantities_as_people_type_them(dimension, text, value):
    assert dimension.parse(text) == Decimal(value)


@given(st.integers(0, 72 * units.HOUR))
def test_a_duration_reads_back_as_it_was_written(time_us):
    assert units.DURATION.parse(units.duration(time_us)) == time_us


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("400 uA", "400", ":2: current: 400 needs a unit"),
        ("400 uA", "nan uA", ":2: current: 'nan uA' is not a current"),
        ("400 uA", ".inf", ":2: current: '.inf' is not a current"),
        ("400 uA", "1e999 uA", ":2: current: 1e999 uA is more than"),
        ("400 uA", "-400 uA", ":2: current: -400 uA is negative"),
        ("400 uA", "0 uA", ":2: current: must be more than zero"),
        ("400 uA", "400 Hz", ":2: current: 400 Hz is a frequency"),
        ("400 uA", "1,000 uA", ":2: current: the comma in 1,000 uA"),
        ("400 uA", "4 mA", ":2: current: 4000 uA is above the default limit of 1000 uA"),
        ("400 uA", "", ":2: current: needs a value"),
        ("12 s", "1:30", ":5: pe: '1:30' is not a duration"),
        ("12 s", "1e3", ":5: pe: 1e3 needs a unit"),
        (" 60 Hz", " 200 Hz", ":4: fhm: 200 Hz must be below max_frequency"),
        ("current", "curent", ":2: curent is not a known key: did you mean current?"),
        ("pe: 12 s", "Current: 1 uA", ":5: Current is given twice"),
        ("DE15", "../DE15", ":1: id: '../DE15' cannot name a folder"),
        ("DE15", "NUL", ":1: id: 'NUL' cannot name a folder"),
        ("12 s", "12 s\nparameters: {levr: right}", ":6: levr is not a parameter of this protocol"),
        ("pe: 12 s", "\tpe: 12 s", ":5: not valid YAML: indent with spaces"),
    ],
)
def test_a_subjects_mistake_is_named_with_its_line(tmp_path, old, new, message):
    assert f"rat.yaml{message}" in refusal(
        subject=write(tmp_path / "rat.yaml", SUBJECT.replace(old, new))
    )


@pytest.mark.parametrize("name", ["007", "no", "1e3", "on", "1.10"])
def test_yaml_does_not_reinterpret_an_id(tmp_path, name):
    subject = write(tmp_path / "rat.yaml", SUBJECT.replace("DE15", name))
    assert load_inputs("triads", subject, None).subject_file.subject.id == name


def test_a_file_from_windows_is_the_same_file(tmp_path):
    clean = load_inputs("triads", write(tmp_path / "a.yaml", SUBJECT), None).subject_file.subject
    for encoding in ("utf-8-sig", "utf-16"):
        (tmp_path / "b.yaml").write_text(SUBJECT.replace("id", "ID"), encoding, newline="\r\n")
        assert load_inputs("triads", tmp_path / "b.yaml", None).subject_file.subject == clean


def test_a_limit_names_the_file_that_sets_it(tmp_path):
    rig = write(tmp_path / "box1.yaml", "name: box1\nboard: uno\nlimits: {current: 300 uA}")
    assert refusal(subject=write(tmp_path / "DE15.yaml", SUBJECT), rig=rig) == (
        f"{tmp_path / 'DE15.yaml'}:2: current: 400 uA is above this rig's limit of 300 uA "
        f"({rig}, limits.current)"
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("blackout: 2 s", "blackout: 400 ms", ":12: blackout: a blackout of 400 ms is too short"),
        ("before_end: 2 s", "before_end: 11 s", ":18: iti.prime.before_end: 11 s puts the prime"),
        ("before_end: 2 s", "before_end: 0.2 s", ":18: iti.prime.before_end: priming with"),
        ("10 Hz", "161 Hz", ":21: trailing.frequency: 161 Hz is above the 160 Hz"),
        ("pulse: 100 us", "pulse: 1 ms", ":10: train.pulse: 1 ms is above the default limit"),
        ("step: -0.1, at_most: $max_frequency", "step: -0.2", ":26: test.sweeps.frequency: 378."),
        ("points: 9", "points: 1000000000", ":27: test.sweeps.points: 1000000000 should be less"),
        ("$pe", "$pee", ":29: $pee is not a parameter: did you mean pe?"),
        (
            "schedule: hold",
            "schedule: hodl",
            ":11: schedule: 'hodl' is not known: did you mean hold?",
        ),
    ],
)
def test_a_protocols_mistake_is_named_with_its_line(tmp_path, old, new, message):
    assert f"triads.yaml{message}" in refusal(edited(tmp_path, "triads", old, new))


def test_a_pulse_longer_than_its_period_is_refused(tmp_path):
    rig = write(tmp_path / "box.yaml", "name: b\nboard: uno\nlimits: {pulse: 5 ms}")
    subject = write(tmp_path / "rat.yaml", SUBJECT.replace("160", "500"))
    protocol = edited(tmp_path, "triads", "100 us", "3 ms")
    assert "the period is 2 ms, too short for a pulse of 3 ms" in refusal(protocol, subject, rig)


def test_all_of_a_files_mistakes_come_at_once_with_status_2(tmp_path):
    swaps = "blackout:", "blakout:", "duration: 10 s", "duration: 10", "after: 9 h", "after: 9 Hz"
    done = command("check", edited(tmp_path, "triads", *swaps))
    assert done.returncode == 2
    assert [line.split(".yaml:")[1].split(":")[0] for line in done.stderr.splitlines()] == [
        "12",
        "16",
        "38",
    ]


def test_bombs_are_refused(tmp_path):
    aliases = "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 30))
    names = "".join(f"  a{n}: [{f'$a{n - 1}, ' * 9}]\n" for n in range(1, 9))
    for text, message in (
        (f"a0: &a0 x\n{aliases}", "more than 20000 values"),
        ("a: " + "[" * 100_000, "nested more than 20"),
        ("#" * 300_000, "larger than the limit"),
        (f"task: $a8\nparameters:\n  a0: x\n{names}", "expand to too much"),
    ):
        assert message in refusal(str(write(tmp_path / "bomb.yaml", text)))


def test_set_must_name_a_parameter():
    assert "did you mean lever?" in refusal(sets=["levr=right"])
    assert refusal(sets=["lever=up"]).startswith("--set lever=up: lever: 'up' is not known")


def test_the_most_charge_is_that_of_an_unbroken_hold(tmp_path):
    header = header_for(tmp_path, "triads")
    trains = [row.values for row in simulate(tmp_path, "triads", Holder()).all("train")]
    delivered_uc = sum(int(train["pulses"]) for train in trains) * 400e-6 * 100
    assert header.plans[0].most_amount(9 * units.HOUR) == pytest.approx(delivered_uc)


def test_new_files_check_and_fit_their_schemas(tmp_path):
    for kind in ("protocol", "subject", "rig"):
        assert command("new", kind, tmp_path / f"{kind}.yaml").returncode == 0
        assert command("new", kind, tmp_path / f"{kind}.yaml").returncode == 2
        schema = json.loads((tmp_path / f"{kind}.schema.json").read_text())
        content = yaml.safe_load((tmp_path / f"{kind}.yaml").read_text())
        jsonschema.validate(content, schema)
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(content | {"misspelt": 1}, schema)
    done = command(
        "check", "protocol.yaml", "--subject=subject.yaml", "--rig=rig.yaml", cwd=tmp_path
    )
    assert "42 test trials" in done.stdout


def test_every_shipped_protocol_fits_the_schema():
    validator = jsonschema.Draft202012Validator(json.loads(schema_text("protocol")))
    for name in shipped():
        assert validator.is_valid(yaml.safe_load((SHIPPED / f"{name}.yaml").read_text())), name


def test_the_reference_page_is_current():
    assert (ROOT / "docs" / "reference.md").read_text("utf-8") == command(
        "schema", "--reference"
    ).stdout
