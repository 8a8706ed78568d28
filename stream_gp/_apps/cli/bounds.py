"""`stream-gp bounds`: what the papers promise for a problem, and where they promise nothing."""

import enum
import json
import math
import sys
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Annotated, Any

import typer

from stream_gp import theory


class Norm(enum.StrEnum):
    ONE = "1"
    TWO = "2"
    INF = "inf"


def bounds(
    k: Annotated[int, typer.Option(min=1, help="The most components in a pattern.")],
    n: Annotated[int, typer.Option(min=1, help="The most points in a bag.")],
    d: Annotated[int, typer.Option(min=1, max=10_000, help="The number of coordinates.")],
    norm: Annotated[
        Norm, typer.Option(help="1 for cross-polytopes, 2 for ellipsoids, inf for boxes.")
    ] = Norm.INF,
    epsilon: Annotated[float, typer.Option(help="The acceptable error rate.")] = 0.1,
    delta: Annotated[float, typer.Option(help="The acceptable chance of exceeding it.")] = 0.05,
    bags: Annotated[int, typer.Option(min=1, help="The length of the stream.")] = 1_000_000,
    regions: Annotated[
        int | None,
        typer.Option(min=1, help="The size of a fixed pool; by default a classifier's own."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Show the VC dimension, sample size and mistake bounds of a pattern problem."""
    from stream_gp._bags.geometry.sampling import Regions

    try:
        figures = _figures(k, n, d, float(norm), epsilon, delta, bags, regions or Regions().count)
    except OverflowError:
        raise ValueError("the figures for this problem are beyond the range of a float") from None
    print(json.dumps(figures, allow_nan=False) if as_json else _text(figures))


def _figures(
    k: int, n: int, d: int, norm: float, epsilon: float, delta: float, bags: int, regions: int
) -> dict[str, Any]:
    vc_dimension = theory.vc_dimension(k, n, d, norm)
    sample_size = theory.sample_size(vc_dimension, epsilon, delta)
    relevant = theory.relevant_attributes(k, d) if norm == math.inf else None

    # Boxes have at most (points ** 2d) behaviours, and each gives two attributes.
    everything = 2 * (sample_size * n) ** (2 * d)
    theorem_3 = partial(theory.expected_mistake_bound, trials=bags, epsilon=epsilon, delta=delta)
    rows = [{"rule": "static", "pool": "full", **_judge(theorem_3, relevant, everything, bags)}]
    for rule, bound in _bounds_by_rule().items():
        rows.append({"rule": rule, "pool": "fixed", **_judge(bound, relevant, 2 * regions, bags)})

    return {
        "vc_dimension": vc_dimension,
        "sample_size": sample_size,
        "relevant_attributes": relevant if relevant and relevant <= sys.float_info.max else None,
        "log10_attributes": math.log10(everything) if relevant else None,
        "bags": bags,
        "regions": regions,
        "mistake_bounds": rows,
    }


def _bounds_by_rule() -> dict[str, Callable[[int, int], float]]:
    from stream_gp._bags.winnow.rules import named_rule

    bounds: dict[str, Callable[[int, int], float]] = {"static": theory.static_mistake_bound}
    for name in ("shifting", "randomised"):
        rule = named_rule(name)
        bounds[name] = partial(
            theory.shifting_mistake_bound,
            alpha=rule.alpha,
            beta=rule.floor,
            randomised=name == "randomised",
        )
    return bounds


def _judge(
    bound: Callable[[int, int], float], relevant: int | None, attributes: int, bags: int
) -> dict[str, Any]:
    """The bound if it says anything, or else why it does not."""
    if relevant is None:
        reason = "for this norm, the paper's K is of the order of N"
    elif relevant > attributes:
        reason = "the pattern may need more attributes than the pool has"
    elif relevant >= bags or (mistakes := bound(relevant, attributes)) >= bags:
        reason = "it allows a mistake on every bag"
    else:
        return {"mistakes": mistakes, "vacuous": False, "reason": None}
    return {"mistakes": None, "vacuous": True, "reason": reason}


def _text(figures: dict[str, Any]) -> str:
    lines = [
        f"VC dimension  at most {_number(figures['vc_dimension'])}",
        f"Sample size   {_number(figures['sample_size'])} unlabelled bags",
    ]
    if figures["log10_attributes"]:
        lines.append(
            f"Attributes    up to 10^{figures['log10_attributes']:.1f} in the full pool (N)"
        )
    if figures["relevant_attributes"]:
        lines.append(f"Relevant      at most {_number(figures['relevant_attributes'])} (K)")
    headings = {
        "full": "with that sample's full pool (Theorem 3, in expectation)",
        "fixed": f"with a fixed pool of {figures['regions']:,} regions, if K of its attributes "
        "explain every label",
    }
    for pool, heading in headings.items():
        lines.append(f"\nMistakes in {figures['bags']:,} bags, {heading}")
        lines += [_row(row) for row in figures["mistake_bounds"] if row["pool"] == pool]
    return "\n".join([*lines, '\nThe default rule, "margin", has no proved bound.'])


def _row(row: dict[str, Any]) -> str:
    if row["vacuous"]:
        return f"  {row['rule']:12}vacuous: {row['reason']}"
    expected = " in expectation" if row["rule"] == "randomised" else ""
    return f"  {row['rule']:12}at most {_number(row['mistakes'])}{expected}"


def _number(value: float) -> str:
    return f"{math.ceil(value):,}" if value < 1e15 else f"{Decimal(value):.2e}"
