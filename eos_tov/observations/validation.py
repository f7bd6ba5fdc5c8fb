"""The checks that every observation passes, whether it comes from a file or from Python."""

from numbers import Real
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from eos_tov.errors import InputError, require
from eos_tov.observations.mergers import (
    MASS_RANGE,
    MAX_CHIRP_MASS_ERROR,
    Merger,
    compute_component_masses,
)
from eos_tov.observations.names import DUPLICATE_HINT, SourceIndex, build_source_key
from eos_tov.observations.pdf import GriddedPdf
from eos_tov.observations.row_kinds import COLUMN_NAMES, FLAT, MAX_MASS_BOUND, SOURCE_PRIORS, STAR
from eos_tov.observations.symmetry_energy import check_symmetry_energy
from eos_tov.observations.theory import PressureBand, check_band

if TYPE_CHECKING:
    from eos_tov.observations.model import Observation, Observations

MAX_SOURCES = 1000
# Far wider than any neutron star: these catch wrong units and swapped columns.
_PLAUSIBLE = {
    "mass": (0.05, 10.0, "Msun"),
    "radius": (2.0, 100.0, "km"),
    "lambda": (1.0, 1e7, "its dimensionless form"),
    "moment_of_inertia": (1.0, 1e4, "Msun km^2"),
}
# I / M in km^2 is about 0.35 R^2. Values in 1e45 g cm^2, and I / M^3, come out lower.
_GYRATION_RANGE = (18.0, 200.0)
_MAX_LAMBDA_ERROR = 100.0  # relative: its upper error often exceeds it
_MAX_COMPONENT_MASS = 4.0  # Msun: above the Mmax of any causal EoS of nucleons
_MIN_BOUND = 1.0  # Msun
_MIN_RELATIVE_ERROR = 1e-7
_PQCD_DENSITY_RANGE = (2.0, 30.0)  # n_sat. The calculation itself holds near 40.


def _check_number(name: str, value: Any) -> None:
    if type(value) is not float and (not isinstance(value, Real) or isinstance(value, bool)):
        raise InputError(f"{name} is {'missing' if value is None else f'{value!r}, not a number'}.")


def _check_measurement(quantity: str, value: Any, minus: Any, plus: Any) -> None:
    # Messages are built only on failure: a closure test validates thousands of rows.
    low, high, unit = _PLAUSIBLE[quantity]
    _check_number(quantity, value)
    max_error = value * (_MAX_LAMBDA_ERROR if quantity == "lambda" else 1)
    if not low <= value <= high:
        hint = (
            " It looks like metres: give it in km." if unit == "km" and 2e3 <= value <= 1e5 else ""
        )
        suffix = "" if quantity == "lambda" else f" {unit}"
        raise InputError(f"the {quantity} is {value:g}, outside {low:g} to {high:g}{suffix}.{hint}")
    for suffix, error in ("_minus", minus), ("_plus", plus):
        if type(error) is float and _MIN_RELATIVE_ERROR * value <= error <= max_error:
            continue
        _check_number(name := f"{quantity}_err{'' if minus == plus else suffix}", error)
        require(not error < 0, f"{name} is negative ({error:g}). Give its size, without the sign.")
        require(
            error >= _MIN_RELATIVE_ERROR * value,
            f"{name} is {error:g}. An error must be positive, and at least 1e-7 of the value.",
        )
        require(
            error <= max_error, f"{name} is {error:g}, more than the {quantity}. Give it in {unit}."
        )


def _check_bound(row: "Observation") -> None:
    require(
        row._replace(kind=STAR).is_plain
        and len(row.get_measurements()) == 1
        and not row.correlation,
        "an upper bound on Mmax has only a mass and its errors. Empty the other cells.",
    )
    is_hard = row.mass_err_minus == row.mass_err_plus == 0
    _check_measurement("mass", row.mass, *([row.mass] * 2 if is_hard else row[2:4]))
    require(
        row.mass >= _MIN_BOUND, f"the bound on Mmax is {row.mass:g}, under {_MIN_BOUND:g} Msun."
    )


def _check_moment_of_inertia(row: "Observation") -> None:
    _check_number("moment_of_inertia", inertia := cast(float, row.moment_of_inertia))
    low, high = (row.mass * x for x in _GYRATION_RANGE)
    require(
        low <= inertia <= high,
        f"the moment_of_inertia is {inertia:g}, and a star of that mass has {low:.3g} to "
        f"{high:.3g} Msun km^2. 1e45 g cm^2 is 50.3 of those; a heading may state that unit, as in "
        '"moment_of_inertia (1e45 g cm^2)".',
    )


def check_observation(row: "Observation") -> None:
    if row.kind != STAR:
        require(row.is_bound, f"its kind is {row.kind!r}, and not {STAR} or {MAX_MASS_BOUND}.")
        _check_bound(row)
        return
    _check_measurement("mass", row.mass, row.mass_err_minus, row.mass_err_plus)
    _check_number("correlation", row.correlation)
    if not abs(row.correlation) < 1:
        raise InputError(f"the correlation is {row.correlation:g}, not between -1 and 1.")
    measurements = row.get_measurements()
    if "moment_of_inertia" in measurements:
        _check_moment_of_inertia(row)
    if row.correlation and "radius" not in measurements:
        raise InputError("radius is missing. The correlation is that of the mass and the radius.")
    for quantity in list(measurements)[1:]:
        _check_measurement(COLUMN_NAMES[quantity], *measurements[quantity])
    if row.prior != FLAT:
        require(
            isinstance(row.prior, str) and row.prior in SOURCE_PRIORS,
            f"its prior is {row.prior!r}, and not {' or '.join(SOURCE_PRIORS)}.",
        )
        require(row.radius is not None, f"the prior {row.prior} applies to a star with a radius.")


def _check_pdf(pdf: GriddedPdf, dimension: int) -> None:
    require(
        isinstance(pdf, GriddedPdf)
        and np.ndim(pdf.values) == len(pdf.low) == len(pdf.high) == dimension,
        f"its density must be a GriddedPdf with {dimension} axes.",
    )
    require(
        np.min(pdf.values) >= 0
        and 0 < np.max(pdf.values) < np.inf
        and np.less(pdf.low, pdf.high).all(),
        "its density must be finite and not negative, on a box with low < high.",
    )


def _check_merger_error_bars(merger: Merger) -> None:
    chirp_mass, chirp_mass_err, q, lambda_tilde, *tidal_errors = merger[1:7]
    ranges = {
        "chirp_mass_err": ([chirp_mass_err], 0, MAX_CHIRP_MASS_ERROR * chirp_mass),
        "mass_ratio": ([q], 0.1, 1),
        "mass_ratio_err": (merger.mass_ratio_errors, 1e-6, 1),
        # Noise can make a measured value negative.
        "lambda_tilde": ([lambda_tilde], -5 * abs(tidal_errors[1]), 1e6),
        "lambda_tilde_err": (tidal_errors, max(_MIN_RELATIVE_ERROR * lambda_tilde, 1e-6), 1e6),
    }
    for name, (values, low, high) in ranges.items():
        for value in values:
            _check_number(name, value)
            if not low <= value <= high:
                raise InputError(f"{name} is {value:g}, outside {low:g} to {high:g}.")
    # One sigma toward equal masses, so that a noisy q is no reason to refuse.
    heavier = compute_component_masses(chirp_mass, min(q + merger.mass_ratio_errors[1], 1))[0]
    if heavier > _MAX_COMPONENT_MASS:
        raise InputError(
            f"its heavier body has over {heavier:.3g} Msun. A merger with a black hole is not "
            "supported, and chirp_mass is in the source frame."
        )


def check_merger(merger: Merger) -> None:
    for name in Merger._fields[1:7]:
        _check_number(name, getattr(merger, name))
    require(
        0.8 * MASS_RANGE[0] < merger.chirp_mass < MASS_RANGE[1] and 0 < merger.mass_ratio <= 1,
        "chirp_mass must be that of two neutron stars in Msun, and mass_ratio lie in (0, 1].",
    )
    if merger.density is None or merger.is_ridge:
        _check_merger_error_bars(merger)
    if merger.density is None:
        return
    errors = merger.chirp_mass_err, merger.lambda_tilde_err_minus, merger.lambda_tilde_err_plus
    require(
        all(0 <= value < np.inf for value in (merger.lambda_tilde, *errors)) and all(errors[1:]),
        "lambda_tilde and the errors must be finite and not negative, and its own not zero.",
    )
    _check_pdf(merger.density, 3)


def _check_theory(observations: "Observations") -> None:
    if observations.band is not None:
        require(isinstance(observations.band, PressureBand), "band must be a PressureBand.")
        check_band(observations.band)
    require(
        observations.band is not None or not observations.chiral_eft_hard,
        "`chiral_eft_hard` needs a band. Name its file with `chiral_eft`.",
    )
    if (density := observations.pqcd_density) is not None:
        _check_number("`pqcd_density`", density)
        low, high = _PQCD_DENSITY_RANGE
        require(
            low <= density <= high,
            f"`pqcd_density` must lie from {low:g} to {high:g} n_sat, not {density:g}.",
        )
        require(observations.pqcd, "`pqcd_density` needs `pqcd=True`.")
    for measurement in observations.symmetry_energy:
        check_symmetry_energy(measurement)


def check_observations(observations: "Observations") -> None:
    count, index = len(observations), SourceIndex()
    require(count <= MAX_SOURCES, f"there are {count} sources, and the limit is {MAX_SOURCES}.")
    sources: tuple[Observation | Merger, ...] = (*observations.rows, *observations.mergers)
    for position, source in enumerate(sources):
        try:
            if not (
                isinstance(source.name, str) and source.name.strip() and source.name.isprintable()
            ):
                raise InputError("name must be printable text.")
            if isinstance(source, Merger):
                check_merger(source)
                continue
            check_observation(source)
            if source.name in observations.densities:
                require(source.radius is not None, "a star with a density needs a radius.")
                require(source.is_plain, "a star with a density has no other measurement or prior.")
                _check_pdf(observations.densities[source.name], 2)
        except InputError as error:
            raise InputError(f"source {position + 1} ({source.name!r}): {error}") from None
    for position, source in enumerate(sources):
        key = build_source_key(source.name, is_bound=getattr(source, "is_bound", False))
        if (earlier := index.add(key, position)) is not None:
            raise InputError(
                f"sources {earlier + 1} ({sources[earlier].name!r}) and {position + 1} "
                f"({source.name!r}) are one source, which {DUPLICATE_HINT}"
            )
    if unmatched := observations.densities.keys() - {row.name for row in observations.rows}:
        raise InputError(f"densities has {sorted(unmatched)}, and no row has that name.")
    _check_theory(observations)
