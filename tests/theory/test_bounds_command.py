import json
import math
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from stream_gp import theory
from stream_gp._apps.cli import app

PROBLEM = "bounds --k 3 --n 7 --d 2"


def run(command):
    result = CliRunner().invoke(app, command, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def figures(command):
    def finite(text):
        assert math.isfinite(float(text))
        return float(text)

    text = run(f"{command} --json")
    return json.loads(text, parse_constant=finite, parse_float=finite, parse_int=finite)


def mistakes(command):
    rows = figures(command)["mistake_bounds"]
    assert all(row["vacuous"] == (row["mistakes"] is None) == bool(row["reason"]) for row in rows)
    return {(row["rule"], row["pool"]): row["mistakes"] for row in rows}


@pytest.mark.parametrize(
    ("norm", "dimension"), [("1", 260.0403), ("2", 236.0403), ("inf", 260.0403)]
)
def test_vc_dimension_and_sample_size(norm, dimension):
    shown = figures(f"{PROBLEM} --norm {norm} --epsilon 0.2 --delta 0.01")
    assert shown["vc_dimension"] == pytest.approx(dimension)
    assert shown["sample_size"] == theory.sample_size(shown["vc_dimension"], 0.2, 0.01)


def test_each_rule_is_shown_its_own_bound():
    assert mistakes(f"{PROBLEM} --regions 500") == {
        ("static", "full"): None,
        ("static", "fixed"): theory.static_mistake_bound(52, 1000),
        ("shifting", "fixed"): theory.shifting_mistake_bound(52, 1000, alpha=2.7, beta=0.4),
        ("randomised", "fixed"): theory.shifting_mistake_bound(
            52, 1000, alpha=2.7, beta=0.4, randomised=True
        ),
    }


def test_theorem_3_says_something_once_epsilon_and_delta_are_small():
    bound = mistakes(f"{PROBLEM} --epsilon 0.001 --delta 0.001")["static", "full"]
    assert 2.75 * 52 * 2000 < bound < 1_000_000


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--norm 2", "of the order of N"),
        ("--bags 1000", "a mistake on every bag"),
        ("--regions 10", "more attributes than the pool has"),
    ],
)
def test_a_vacuous_bound_is_named_in_place_of_a_number(options, reason):
    assert set(mistakes(f"{PROBLEM} {options}").values()) == {None}
    [row] = [line for line in run(f"{PROBLEM} {options}").splitlines() if "shifting" in line]
    assert "vacuous" in row
    assert reason in row


def test_the_default_rule_is_given_no_bound():
    [line] = [line for line in run(PROBLEM).splitlines() if "margin" in line]
    assert line == 'The default rule, "margin", has no proved bound.'


def test_huge_values_stay_valid_json():
    command = "bounds --k 1000 --n 1000000 --d 1000 --epsilon 1e-30 --delta 1e-320"
    shown = figures(command)
    assert shown["relevant_attributes"] is None
    assert shown["log10_attributes"] > 10_000
    assert "e+" in run(command)


@pytest.mark.parametrize(
    ("option", "message"), [("--epsilon=nan", "epsilon must be"), ("--epsilon=1e-320", "range")]
)
def test_a_bad_value_ends_in_one_line(option, message):
    command = [
        sys.executable,
        "-c",
        "from stream_gp._apps.cli import main; main()",
        *PROBLEM.split(),
    ]
    result = subprocess.run([*command, option], capture_output=True, text=True)
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert message in line
