"""The options of a prior: ranges of uniform parameters, and plain numbers."""

from dataclasses import field, fields
from typing import Any, NamedTuple

import numpy as np

from eos_tov.errors import require
from eos_tov.priors.variates import Variates

type Range = tuple[float, float]


class OptionSpec(NamedTuple):
    limits: Range
    unit: str
    is_uniform: bool  # the range of the parameter of the same name


def define_option(
    default: float | Range, limits: Range, unit: str = "", *, is_uniform: bool = False
) -> Any:
    """A dataclass field whose value must lie within `limits`, and be of the default's type."""
    return field(default=default, metadata={"spec": OptionSpec(limits, unit, is_uniform)})


def define_uniform(default: Range, limits: Range, unit: str = "") -> Any:
    """A field for a uniform parameter's range. One number, or equal ends, fixes the parameter."""
    return define_option(default, limits, unit, is_uniform=True)


def get_option_specs(prior: Any) -> dict[str, OptionSpec]:
    return {x.name: x.metadata["spec"] for x in fields(prior) if "spec" in x.metadata}


def normalize_option(name: str, value: Any, default: float | Range, spec: OptionSpec) -> Any:
    try:
        numbers = np.ravel(np.asarray(value, dtype=float)).tolist()
    except (TypeError, ValueError):
        numbers = []
    (low, high), is_range = spec.limits, isinstance(default, tuple)
    kinds = {tuple: "one number or two ascending numbers", int: "an integer", float: "a number"}
    require(
        len(numbers) in (1, 1 + is_range)
        and low <= numbers[0] <= numbers[-1] <= high
        and (not isinstance(default, int) or numbers[0].is_integer()),
        f"the prior's option {name} must be {kinds[type(default)]} from {low:g} to {high:g}"
        f"{spec.unit and ' '}{spec.unit}, not {value!r}.",
    )
    if is_range:
        return numbers[0], numbers[-1]
    return int(numbers[0]) if isinstance(default, int) else numbers[0]


def draw_uniform_parameters(prior: Any, variates: Variates) -> dict[str, np.ndarray]:
    """One for each field from `define_uniform`. A fixed parameter consumes no variate."""
    parameters = {}
    for name, spec in get_option_specs(prior).items():
        if spec.is_uniform:
            low, high = getattr(prior, name)
            fraction = variates.draw_uniform(int(low < high)).sum(axis=1)
            parameters[name] = low + (high - low) * fraction
    return parameters
