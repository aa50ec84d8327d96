"""Rats that drift from day to day, differ from one another, and respond to drugs."""

from dataclasses import replace

import numpy as np
import pytest

from chamber.errors import InputError
from chamber.experiments import simulation
from chamber.experiments.pilot import recorded
from chamber.protocol.starters import write_starter
from chamber.sim.catalogue import MODELS, load_rat
from chamber.study.prepare import load_inputs, prepare
from tests.support import command, write


def days(text, tmp_path, visits):
    """Return the rat's log10 Fhm and Pe, from its usual ones, on each visit."""
    rat, files = load_rat(str(write(tmp_path / "rat.yaml", f"model: mountain\n{text}")))[0], []
    rat.become = files.append
    for visit in visits:
        rat.begin_day(*visit)
    return np.log10([(file.fhm_hz / 60, file.pe_us / 12e6) for file in files])


def test_days_and_rats_vary_by_the_stated_amounts(tmp_path):
    seeds, rats = [("a", None, n) for n in range(900)], [(f"r{n}", "X", 1) for n in range(900)]
    assert days("daily_sd: 0.05", tmp_path, seeds).std(0) == pytest.approx([0.05] * 2, rel=0.1)
    assert days("subject_sd: 0.1", tmp_path, rats).std(0) == pytest.approx([0.1] * 2, rel=0.1)
    assert not np.ptp(days("subject_sd: 0.1", tmp_path, seeds), axis=0).any()
    dosed = days("drugs: {x: {log10_pe: 0.2, sd: 0.03}}", tmp_path, rats)
    assert [*dosed.mean(0), *dosed.std(0)] == pytest.approx([0, 0.2, 0.03, 0.03], abs=0.004)


@pytest.mark.parametrize("model", MODELS)
def test_with_the_defaults_a_day_changes_nothing(model):
    rat, files = MODELS[model]().rat(), []
    rat.become = files.append
    rat.begin_day("a", "cocaine", 1)
    assert files == [MODELS[model]()]


@pytest.mark.parametrize("model", ["mountain", "molecular"])
def test_a_drugged_rat_gives_the_log_of_a_rat_that_was_born_so(tmp_path, model):
    def log(name, text, drug):
        rat = write(tmp_path / f"{name}.yaml", f"model: {model}\n{text}")
        inputs = replace(load_inputs("triads", None, None), drug=drug)
        return [*recorded(inputs, str(rat), range(1), tmp_path / name)[0].rows()][1:]

    drugs = "fhm: 6 Hz\npe: 120 s\ndrugs: {coke: {log10_fhm: 1, log10_pe: -1}}"
    assert log("dosed", drugs, "Coke") == log("born", "fhm: 60 Hz\npe: 12 s", None)
    assert log("control", drugs, "saline") == log("plain", "fhm: 6 Hz\npe: 120 s", None)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("mountain\ndrugs: {x: {ceiling: 0.2}}", "between the floor and 1"),
        ("molecular\ndrugs: {x: {ceiling: -0.2}}", "no such value"),
        ("matching\ndrugs: {x: {log10_pe: 0.2}}", "no such value"),
    ],
)
def test_an_effect_that_the_rat_cannot_have_is_refused(tmp_path, text, words):
    with pytest.raises(InputError, match=rf"rat\.yaml:2: .*{words}"):
        load_rat(str(write(tmp_path / "rat.yaml", f"model: {text}")))


@pytest.mark.parametrize("protocol", ["triads", "curve-shift"])
def test_a_misspelt_drug_is_refused(tmp_path, protocol):
    rat = write(tmp_path / "rat.yaml", "model: mountain\ndrugs: {cocaine: {sd: 0.1}, water: {}}")

    def first_day(drug):
        inputs = replace(load_inputs(protocol, None, None), drug=drug)
        return next(simulation.days(inputs, str(rat), range(1), None, tmp_path)).header

    with pytest.raises(InputError, match="did you mean cocaine"):
        first_day("cocane 10 mg/kg")
    for drug in "Cocaine 10 mg/kg", "saline", "water":
        assert first_day(drug).extras["drug"] == drug


def test_a_new_subjects_file_describes_the_default_rat(tmp_path):
    inputs = load_inputs("triads", write_starter("subject", tmp_path / "R1", ""), None)
    subject, rat = inputs.subject_file.subject, MODELS["mountain"]()
    assert (rat.fhm_for(inputs.plans[0].trains[0]), rat.pe_us) == (subject.fhm_hz, subject.pe_us)


def test_a_new_subjects_example_values_reach_no_real_animal(tmp_path):
    path = write_starter("subject", tmp_path / "R1", "")

    def header(protocol, origin):
        return prepare(load_inputs(protocol, path, None), origin, 1, None, tmp_path)

    with pytest.raises(InputError, match=r"R1.yaml:3: example: set the current"):
        header("triads", "real")
    assert header("triads", "simulated").settings.current_ua == 400
    assert header("five-choice", "real").origin == "real"
    assert "no real box runs this" in command("check", "screening", "--subject", path).stdout
    assert "no real box" not in command("check", "five-choice", "--subject", path).stdout
    write(path, path.read_text().replace("example: yes", ""))
    assert header("triads", "real").settings.current_ua == 400
