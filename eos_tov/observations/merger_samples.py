"""A merger from posterior samples, as LALInference, bilby, PyCBC and PESummary write them."""

import numpy as np

from eos_tov.errors import InputError, require
from eos_tov.observations.data_columns import Data, format_columns_hint
from eos_tov.observations.mergers import (
    MASS_RANGE,
    MAX_CHIRP_MASS_ERROR,
    Merger,
    compute_component_lambdas,
    compute_component_masses,
    compute_lambda_tilde,
    compute_redshift,
    convert_to_ridge,
)
from eos_tov.observations.pdf import (
    ONE_SIGMA_LEVELS,
    compute_effective_count,
    compute_quantiles,
    estimate_pdf,
    merge_duplicates,
)
from eos_tov.observations.sample_checks import check_outliers

_MAX_MASS = 10.0  # Msun, of any sample
_LAMBDA_TAIL = 1e4  # true tails are long, but the usual priors end at half of this
_LAMBDA_ROUNDING = 1e-3  # of the median: a Lambda so little below zero is zero
_RIDGE_ERROR = 0.3  # relative, of Lambda-tilde: below it, a grid in each Lambda is too coarse
_BLACK_HOLE = "A merger with a black hole is not supported."

Values = dict[str, np.ndarray]


def _read_mass_ratio(values: Values) -> np.ndarray | None:
    """m2/m1. Where it is at least 1 throughout, the file has m1/m2, as PyCBC does."""
    if "q" in values:
        return 1 / values["q"] if values["q"].min() >= 1 else values["q"]
    if "eta" in values:
        asymmetry = np.sqrt(np.maximum(1 - 4 * values["eta"], 0))
        return (1 - asymmetry) / (1 + asymmetry)
    return None


def _read_masses(values: Values, frame: str) -> np.ndarray | None:
    if {f"{frame}_mass1", f"{frame}_mass2"} <= values.keys():
        return np.array([values[f"{frame}_mass1"], values[f"{frame}_mass2"]])
    q = _read_mass_ratio(values)
    if f"{frame}_chirp_mass" in values and q is not None:
        return np.array(compute_component_masses(values[f"{frame}_chirp_mass"], q))
    return None


def _check_distance(data: Data) -> None:
    """bilby fills in the prior's median where it has marginalized over the distance."""
    if "distance" in data.values and np.ptp(distance := data.values["distance"]) == 0:
        require(
            data.columns["distance"].label != "luminositydistance",
            f"every sample has the distance {distance[0]:.4g} Mpc, which under bilby's distance "
            "marginalization is the prior's median. Give the source's redshift in a column "
            f"named redshift: {compute_redshift(distance[0]):.5f}, if that distance is true.",
        )


def _read_source_masses(data: Data, redshift: float | None, notes: list[str]) -> np.ndarray:
    """A bare mass_1 is in the detector frame if a distance stands beside it, as in bilby."""
    values = data.values
    source, detector, some = (_read_masses(values, x) for x in ("source", "detector", "some"))
    observed = some if detector is None else detector
    if observed is None:
        if source is None:
            raise InputError(
                "it needs two masses, or a chirp mass and q. State them, as in "
                f"{format_columns_hint('gw')}."
            )
        require(redshift is None, "its masses are in the source frame, so omit the redshift.")
        return source
    if redshift is not None:
        notes.append(f"detector-frame masses, at a redshift of {redshift:g}")
        return observed / (1 + redshift)
    _check_distance(data)
    if source is not None:
        return source
    if values.keys() & {"redshift", "distance"}:
        notes.append("detector-frame masses, each at the redshift of its own sample")
        z = values["redshift"] if "redshift" in values else compute_redshift(values["distance"])
        return observed / (1 + z)
    require(detector is None, "its masses are in the detector frame. Give the row a redshift.")
    notes.append("took its masses to be in the source frame; if not, give the row a redshift")
    return observed


def _read_lambdas(values: Values, masses: np.ndarray) -> np.ndarray:
    if {"lambda1", "lambda2"} <= values.keys():
        lambdas = np.array([values["lambda1"], values["lambda2"]])
    else:
        require(
            {"lambda_tilde", "delta_lambda_tilde"} <= values.keys(),
            "it needs the columns lambda1 and lambda2, or lambda_tilde and delta_lambda_tilde.",
        )
        q = masses.min(axis=0) / masses.max(axis=0)
        lambdas = compute_component_lambdas(q, values["lambda_tilde"], values["delta_lambda_tilde"])
        lambdas = np.where(masses[0] < masses[1], lambdas[::-1], lambdas)
    require(
        np.abs(lambdas).max(axis=1).all(), f"one body's Lambda is zero throughout. {_BLACK_HOLE}"
    )
    median = np.median(lambdas)
    require(median > 3.5, f"its typical Lambda is {median:.3g}. Are the columns in that order?")
    row = int(lambdas.min(axis=0).argmin())
    require(
        lambdas.min() >= -_LAMBDA_ROUNDING * median,
        f"sample {row + 1:,} has Lambda={lambdas.min():.4g}. Remove the rows with a negative one.",
    )
    return np.maximum(lambdas, 0)


def build_merger(
    name: str, data: Data, weights: np.ndarray, redshift: float | None, notes: list[str]
) -> Merger:
    require(
        not data.values.keys() & {"radius1", "radius2"},
        "it has radii, so its samples already assume an EoS or a relation between the two Lambdas, "
        "as those of LIGO-P1800115 do. That prior would count as data. Use samples with "
        "independent Lambdas, such as GWTC-1's.",
    )
    masses = _read_source_masses(data, redshift, notes)
    secondary, primary = np.sort(np.median(masses, axis=1))
    require(
        masses.min() > 0 and MASS_RANGE[0] < secondary and primary < MASS_RANGE[1],
        f"its typical masses, {primary:.3g} and {secondary:.3g} Msun, are not those of two neutron "
        f"stars. {_BLACK_HOLE} Are the columns in that order?",
    )
    lambdas = _read_lambdas(data.values, masses)
    require(
        data.values.get("q", np.zeros(1)).min() < 1 or np.diff(np.median(lambdas, axis=1)) > 0,
        "its q is at least 1 throughout, and it is unclear which star has Lambda1. Give the "
        "columns mass1 and mass2.",
    )
    for mass, deformability in zip(masses, lambdas, strict=True):
        check_outliers("mass", mass, weights, _MAX_MASS)
        if deformability.max() > _LAMBDA_TAIL:
            check_outliers("Lambda", deformability, weights, np.inf)
    (m1, m2), (lambda1, lambda2) = (
        np.where(masses[0] < masses[1], x[::-1], x) for x in (masses, lambdas)
    )
    chirp = (m1 * m2) ** 0.6 / (m1 + m2) ** 0.2
    chirp_mass, low, high = compute_quantiles(chirp, weights, ONE_SIGMA_LEVELS).tolist()
    require(
        high - low < 2 * MAX_CHIRP_MASS_ERROR * chirp_mass,
        f"its chirp mass is uncertain by over {MAX_CHIRP_MASS_ERROR:.0%}. Are these prior samples?",
    )
    points, weights = merge_duplicates(np.array([m2 / m1, lambda1, lambda2]), weights)
    tilde = compute_quantiles(compute_lambda_tilde(*points), weights, ONE_SIGMA_LEVELS).tolist()
    notes.append(
        f"{len(chirp):,} samples, effective sample size {compute_effective_count(weights):,.0f}; "
        f"chirp mass {chirp_mass:.4f} Msun"
    )
    q, q_low, q_high = compute_quantiles(points[0], weights, ONE_SIGMA_LEVELS).tolist()
    errors = tilde[0] - tilde[1], tilde[2] - tilde[0]
    merger = Merger(name, chirp_mass, (high - low) / 2, q, tilde[0], *errors)
    if max(errors) > _RIDGE_ERROR * tilde[0]:
        pdf, _ = estimate_pdf(points, weights, [(0.1, 1), (0, np.inf), (0, np.inf)])
        return merger._replace(density=pdf)
    points[1:] = convert_to_ridge(*points)[:2]
    pdf, _ = estimate_pdf(points, weights, [(0.1, 1), (0, np.inf), (0, 1)])
    q_error = (q_high - q_low) / 2
    return merger._replace(density=pdf, mass_ratio_err=q_error, is_ridge=True)
