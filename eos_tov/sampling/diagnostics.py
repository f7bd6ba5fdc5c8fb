"""Effective sample sizes, the tail of importance weights, and R-hat."""

import math

import numpy as np

R_HAT_GROUPS = 8


def normalize_weights(log_weights: np.ndarray) -> np.ndarray:
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


def compute_kish_ess(weights: np.ndarray) -> float:
    return float(weights.sum() ** 2 / np.square(weights).sum())


def compute_ranks(columns: np.ndarray) -> np.ndarray:
    """Centered and scaled to unit variance. A constant column gives zeros."""
    ranks = np.array([np.searchsorted(np.sort(column), column) for column in columns.T], float).T
    ranks -= ranks.mean(axis=0)
    return ranks / (ranks.std(axis=0) + 1e-300)


def compute_lineage_ess(columns: np.ndarray, lineage: np.ndarray) -> float:
    """The least ESS of any column, for equally weighted samples with independent lineages.

    The variance of a mean is the sum of squares of the lineages' contributions (Chan & Lai 2013,
    Ann. Statist. 41, 2877). For resampled importance draws that is the delta method.
    """
    count, sizes = len(lineage), np.bincount(lineage)
    # Centering the columns takes this fraction of that sum away.
    remainder = 1 - 1 / compute_kish_ess(sizes)
    squares = max(np.square(np.bincount(lineage, x)).sum() for x in compute_ranks(columns).T)
    if not squares:
        return compute_kish_ess(sizes)
    return float(np.clip(remainder * count**2 / squares, 1, count))


def compute_r_hat(columns: np.ndarray, lineage: np.ndarray) -> float:
    """Gelman and Rubin's on ranks, between groups of whole lineages: the largest of any column."""
    ranks, group = compute_ranks(columns), np.unique(lineage, return_inverse=True)[1] % R_HAT_GROUPS
    sizes = np.bincount(group)
    between = max((np.bincount(group, x) ** 2 / sizes).sum() for x in ranks.T) / len(ranks)
    return 1 / math.sqrt(max(1 - between, 1e-6))


def estimate_pareto_k(log_weights: np.ndarray) -> float:
    """The shape of a generalized Pareto distribution fitted to the largest weights.

    Above 0.7, importance sampling is unreliable (Vehtari et al. 2024, JMLR 25, 72). The estimator
    is that of Zhang & Stephens (2009), Technometrics 51, 316.
    """
    size = int(min(0.2 * len(log_weights), 3 * math.sqrt(len(log_weights))))
    top = np.exp(np.sort(log_weights)[-size - 1 :] - log_weights.max())
    excess = top[1:] - top[0]
    quartile = excess[size // 4]
    if quartile < 1e-12:  # either many equal weights, or a few far above the rest
        return 0.0 if top[size // 2] > 1e-3 else 10.0
    points = 30 + int(math.sqrt(size))
    theta = 1 / excess[-1] + (1 - np.sqrt(points / np.arange(0.5, points))) / (3 * quartile)
    shapes = np.log1p(-np.outer(theta, excess)).mean(axis=1)
    profile = size * (np.log(-theta / shapes) - shapes - 1)
    return float(np.log1p(-(normalize_weights(profile) @ theta) * excess).mean())


def resample_systematically(
    weights: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """The indices of `count` equally weighted samples, in random order."""
    edges = np.cumsum(weights)
    marks = (rng.random() + np.arange(count)) / count * edges[-1]
    return rng.permutation(np.searchsorted(edges, marks, side="right"))
