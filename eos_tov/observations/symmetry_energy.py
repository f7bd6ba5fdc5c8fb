"""Measurements of the symmetry energy J and its slope L at saturation, in MeV."""

import re
from collections.abc import Iterable
from numbers import Real
from typing import NamedTuple

from eos_tov.errors import InputError, require

# Far wider than any measurement: these catch wrong units and swapped values.
_PLAUSIBLE = {"J": (15.0, 60.0), "L": (-100.0, 300.0)}
_ERROR_RANGE = (1e-3, 1e3)
_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)"
_ENTRY = re.compile(rf"(?i)(J|L)=({_NUMBER})(?:\+/?-|±)({_NUMBER})|correlation=({_NUMBER})")
_EXAMPLE = '"J=32+-1,L=54+-8,correlation=0.5"'


class SymmetryEnergy(NamedTuple):
    """A Gaussian in J (`energy`), in L (`slope`), or in both. Errors are one sigma."""

    name: str
    energy: float | None = None
    energy_err: float | None = None
    slope: float | None = None
    slope_err: float | None = None
    correlation: float = 0.0


# The means and covariances of the posterior samples that jester distributes for each experiment.
EXPERIMENTS = {
    "PREX": SymmetryEnergy("PREX", 38.5, 3.8, 107.0, 31.0, 0.8),
    "CREX": SymmetryEnergy("CREX", 31.4, 2.7, 32.0, 25.0, 0.8),
}

type SymmetryEnergyOption = str | SymmetryEnergy | Iterable[str | SymmetryEnergy]


def check_symmetry_energy(measurement: SymmetryEnergy) -> None:
    name, correlation = measurement.name, measurement.correlation
    require(
        isinstance(name, str) and name.strip() and name.isprintable(),
        "the name of a symmetry energy must be printable text.",
    )
    pairs = {"J": measurement[1:3], "L": measurement[3:5]}
    given = {symbol: pair for symbol, pair in pairs.items() if pair != (None, None)}
    require(given, f"the symmetry energy {name!r} has neither J nor L.")
    for symbol, (value, error) in given.items():
        low, high = _PLAUSIBLE[symbol]
        require(
            isinstance(value, Real) and low <= float(value) <= high,
            f"the symmetry energy {name!r} has {symbol} = {value}, outside "
            f"{low:g} to {high:g} MeV.",
        )
        require(
            isinstance(error, Real) and _ERROR_RANGE[0] <= float(error) <= _ERROR_RANGE[1],
            f"the symmetry energy {name!r} has the error {error} in {symbol}. It must lie from "
            f"{_ERROR_RANGE[0]:g} to {_ERROR_RANGE[1]:g} MeV.",
        )
    require(
        isinstance(correlation, Real) and abs(correlation) < 1,
        f"the symmetry energy {name!r} has the correlation {correlation}, not between -1 and 1.",
    )
    require(
        len(given) == 2 or not correlation,
        f"the symmetry energy {name!r} has a correlation, which needs both J and L.",
    )


def _parse_symmetry_energy(text: str) -> SymmetryEnergy:
    if text.strip().upper() in EXPERIMENTS:
        return EXPERIMENTS[text.strip().upper()]
    name, fields = "".join(text.split()), {}
    for entry in name.split(","):
        match = _ENTRY.fullmatch(entry)
        if match is None:
            raise InputError(
                f"`symmetry_energy` takes {', '.join(EXPERIMENTS)}, or values in MeV such as "
                f"{_EXAMPLE}, not {text!r}."
            )
        field = {"J": "energy", "L": "slope", "": "correlation"}[(match[1] or "").upper()]
        require(field not in fields, f"`symmetry_energy` states one value twice in {text!r}.")
        fields[field] = float(match[2] or match[4])
        if match[3]:
            fields[f"{field}_err"] = float(match[3])
    return SymmetryEnergy(name, **fields)


def resolve_symmetry_energy(given: SymmetryEnergyOption) -> tuple[SymmetryEnergy, ...]:
    """One measurement or several, each an experiment's name, a text of values, or a record."""
    is_single = isinstance(given, str | SymmetryEnergy) or not isinstance(given, Iterable)
    measurements = []
    for item in [given] if is_single else given:
        if not isinstance(item, str | SymmetryEnergy):
            raise InputError(
                f"`symmetry_energy` takes names, texts such as {_EXAMPLE} or et.SymmetryEnergy "
                f"records, not {item!r:.80}."
            )
        measurements.append(_parse_symmetry_energy(item) if isinstance(item, str) else item)
    return tuple(measurements)


def format_symmetry_energy(measurement: SymmetryEnergy) -> str:
    pairs = {"J": measurement[1:3], "L": measurement[3:5]}
    parts = [f"{k} = {x:g} +- {error:g} MeV" for k, (x, error) in pairs.items() if x is not None]
    if len(parts) == 2:
        parts.append(f"correlation {measurement.correlation:g}")
    return f"Symmetry energy, {measurement.name}: {', '.join(parts)}."
