"""What a closure test records of each fit."""

from typing import Any

import numpy as np

from eos_tov.closures.trials import Trial
from eos_tov.eos.model import EquationOfState
from eos_tov.methods.base import RESULT_RTOL
from eos_tov.results.intervals import compute_gaussian_interval, compute_interval
from eos_tov.results.result import FitResult
from eos_tov.solver.sequences import solve_sequences
from eos_tov.units import SATURATION_DENSITY

type Record = dict[str, Any]  # as in the JSON file

PRESSURES = {f"pressure_{n:g}nsat_mev_fm3".replace(".", "p"): n for n in (1.5, 2, 3, 4, 5)}
FIGURES = ("radius_1p4_km", "max_mass_msun", "lambda_1p4", *PRESSURES)


def _compute_pressures(eos: EquationOfState) -> np.ndarray:
    """NaN below the surface density of self-bound matter, for the truth and the samples alike."""
    pressure = eos.pressure(SATURATION_DENSITY * np.array([*PRESSURES.values()]))
    return np.where(pressure > 0, pressure, np.nan)


def score_fit(trial: Trial, result: FitResult) -> Record:
    """A figure that the truth lacks is left out. One that the fit withholds has only the truth."""
    summary, rng = result.summary(), np.random.default_rng(trial.seeds.rank)
    truth = solve_sequences(trial.truth, rtol=RESULT_RTOL)
    true = [
        truth.interpolate("radius", 1.4)[0],
        truth.max_mass[0],
        truth.interpolate("tidal_deformability", 1.4)[0],
        *_compute_pressures(trial.truth),
    ]
    figures = {key: {"true": float(x)} for key, x in zip(FIGURES, true, strict=True) if x > 0}
    if summary["status"] == "ok":
        members = result.members
        columns = [
            members.radius_1p4,
            members.max_mass,
            members.lambda_1p4,
            *_compute_pressures(result.eos).T,
        ]
        for key, values in zip(FIGURES, columns, strict=True):
            if key not in figures or (interval := compute_interval(values)) is None:
                continue
            below = (values < figures[key]["true"]).sum() + rng.random()
            figures[key] |= {**interval, "rank": float(below / (np.isfinite(values).sum() + 1))}
            if result.settings.is_paper:
                gaussian = compute_gaussian_interval(values) or {}
                figures[key] |= {f"gaussian_{name}": x for name, x in gaussian.items()}
    outcome = {key: summary[key] for key in ("status", "members", "sampling", "mass_prior")}
    return {"number": trial.number, "truth": trial.name, **outcome, "figures": figures}
