"""Fitting a mixture to weighted particles: a Gaussian for each mode."""

import math

import numpy as np

from eos_tov.sampling.diagnostics import compute_kish_ess
from eos_tov.sampling.mixture import Gaussian, Mixture
from eos_tov.sampling.shear import fit_shear
from eos_tov.sampling.target import Particles
from eos_tov.sampling.warp import apply_warp, fit_warp

_MAX_SPLITS = 3  # levels of bisection, for up to eight modes
# The best cut explains 64% of the variance of a Gaussian, and 75% of that of a uniform variable.
_BIMODAL_FRACTION = 0.8
_RANK_FLOOR = 0.01  # of the largest variance
_MIN_MODE_WEIGHT = 0.03  # in a proposal, so that a minor mode is explored


def fit_gaussian(latent: np.ndarray, weights: np.ndarray, sample_size: float) -> Gaussian:
    """What the noise of `sample_size` points could explain is left as the prior has it."""
    latent = apply_warp(warp := fit_warp(latent, weights, sample_size), latent)
    mean = weights @ latent / weights.sum()
    centered = (latent - mean) * np.sqrt(weights / weights.sum())[:, None]
    variances, axes = np.linalg.eigh(centered.T @ centered)
    # The Marchenko-Pastur law gives the range of eigenvalues for unit variances.
    noise = math.sqrt(latent.shape[1] / sample_size)
    is_free = ((1 - min(noise, 0.7)) ** 2 < variances) & (variances < (1 + noise) ** 2)
    offset = mean @ axes
    excess = sample_size * np.square(offset[is_free]).sum()
    offset[is_free] *= max(0.0, 1 - (is_free.sum() - 2) / max(excess, is_free.sum(), 1))
    # Fewer points than dimensions leave axes with no variance at all, which no move could widen.
    floor = 1e-14 + (_RANK_FLOOR * variances.max() if noise > 0.9 else 0)
    widths = np.sqrt(np.where(is_free, 1.0, np.maximum(variances, floor)))
    mean = axes @ offset
    shear, widths = fit_shear((latent - mean) @ axes, weights, widths)
    return Gaussian(mean, axes, widths, shear, warp)


def _find_best_cut(columns: np.ndarray, weights: np.ndarray, min_size: float) -> np.ndarray | None:
    """Otsu's threshold on the most bimodal column, as a mask; None if no column is bimodal."""
    best_fraction, best = _BIMODAL_FRACTION, None
    weights = weights / weights.sum()
    for column in columns.T:
        order = np.argsort(column)
        w, x = weights[order], column[order] - weights @ column
        below, moment = np.cumsum(w)[:-1], np.cumsum(w * x)[:-1]
        fractions = moment**2 / np.maximum(below * (1 - below) * (w @ x**2), 1e-300)
        fractions[(x[1:] == x[:-1]) | (np.abs(below - 0.5) > 0.4999)] = 0
        if fractions.max() > best_fraction:
            mask = column <= column[order[fractions.argmax()]]
            if min(compute_kish_ess(weights[side]) for side in (mask, ~mask)) >= min_size:
                best_fraction, best = fractions.max(), mask
    return best


def _find_modes(columns: np.ndarray, weights: np.ndarray, min_size: float) -> list[np.ndarray]:
    """The rows of each mode."""
    modes, pending = [], [(np.flatnonzero(weights > 1e-6 * weights.max()), 0)]
    while pending:
        rows, depth = pending.pop()
        can_split = depth < _MAX_SPLITS and len(rows) > 2 * min_size
        mask = _find_best_cut(columns[rows], weights[rows], min_size) if can_split else None
        if mask is None:
            modes.append(rows)
        else:
            pending += [(rows[mask], depth + 1), (rows[~mask], depth + 1)]
    return modes


def fit_mixture(
    particles: Particles, weights: np.ndarray, *, max_sample_size: float = math.inf
) -> Mixture:
    """Modes are told apart by a gap in a feature or in a coordinate of the latent.

    Correlated particles are worth at most `max_sample_size` independent ones.
    """
    latent, efficiency = particles.latent, min(1, max_sample_size / compute_kish_ess(weights))
    min_size = (1.5 * latent.shape[1] + 10) / efficiency
    modes = _find_modes(np.hstack([particles.features, latent]), weights, min_size)
    components = [
        fit_gaussian(latent[rows], weights[rows], efficiency * compute_kish_ess(weights[rows]))
        for rows in modes
    ]
    totals = np.array([weights[rows].sum() for rows in modes])
    totals = np.maximum(totals, _MIN_MODE_WEIGHT * totals.sum())
    return Mixture(totals / totals.sum(), components)
