"""The errors of an emulator against the solver."""

import numpy as np

from eos_tov.datasets.file import Dataset
from eos_tov.errors import require
from eos_tov.nn.prediction import Prediction
from eos_tov.nn.scaling import MASS_SCALE
from eos_tov.solver.stars import Stars

MIN_EVALUATED_MASS = 1.0  # Msun
_DELTA = 1e-7


def select_evaluated_stars(data: Dataset | Stars, stable: np.ndarray) -> np.ndarray:
    evaluated = stable & (data.mass > MIN_EVALUATED_MASS)
    require(evaluated.any(), "these EoSs have no stable star above 1 Msun. Use more of them.")
    return evaluated


def compute_emulator_errors(
    predicted: Prediction, data: Dataset | Stars, stable: np.ndarray
) -> dict[str, float]:
    """Errors over the stable stars above 1 Msun, each at its own central density."""
    evaluated = select_evaluated_stars(data, stable)
    radius = (predicted.radius - data.radius)[evaluated]
    mass = (predicted.mass - data.mass)[evaluated]
    errors = {
        "radius_rms_km": float(np.sqrt(np.mean(radius**2))),
        "radius_p99_km": float(np.quantile(np.abs(radius), 0.99)),
        "mass_rms_msun": float(np.sqrt(np.mean(mass**2))),
    }
    if predicted.tidal_deformability is not None:
        tidal = (predicted.tidal_deformability / data.tidal_deformability - 1)[evaluated]
        errors["lambda_rms_relative"] = float(np.sqrt(np.mean(tidal**2)))
    return errors


def compute_paper_scores(
    predicted: Prediction, data: Dataset, radius_scale: float
) -> dict[str, float]:
    """The paper's MSE and R^2, of the scaled M and R of every solved star, stable or not.

    R^2 = 1 - sum (y - prediction)^2 / (sum (y - mean y)^2 + delta), with one mean over M and R.
    """
    solved = np.isfinite(data.mass)
    true, emulated = (
        np.array([x.mass[solved] / MASS_SCALE, x.radius[solved] / radius_scale], float)
        for x in (data, predicted)
    )
    squares, deviations = (emulated - true) ** 2, (true - true.mean()) ** 2
    return {
        "mse": float(squares.mean()),
        "r_squared": float(1 - squares.sum() / (deviations.sum() + _DELTA)),
    }
