"""Metropolis moves for a population of chains, about a mixture that is fitted to the population.

The lineages are split in two folds, and each fold's mixture is fitted to the other alone. A chain
whose own position, or a copy's, shaped its proposal would be driven out of a narrow mode.
"""

from collections import deque

import numpy as np

from eos_tov.sampling.diagnostics import compute_ranks
from eos_tov.sampling.fitting import fit_mixture
from eos_tov.sampling.mixture import Mixture
from eos_tov.sampling.pool import compute_log_ratio
from eos_tov.sampling.target import Particles, Target

MOVES_PER_FIT = 5
_SNAPSHOTS = 6
_MIN_FOLD_FRACTION = 0.05
_TARGET_ACCEPTANCE = 0.3
_STEP_SPREAD = 0.5  # in its logarithm: a chain that sticks gets a short step before long
_JUMP_FRACTION = 0.1  # of the moves are independent draws


class Chains:
    """They sample base^(1 - beta) x (prior x likelihood)^beta, at the inverse temperature beta."""

    def __init__(
        self, target: Target, base: Mixture, particles: Particles, rng: np.random.Generator
    ) -> None:
        self.target, self.base, self.particles, self.rng = target, base, particles, rng
        self.log_ratio, self.step = compute_log_ratio(particles, base), 0.7
        self.lineage = np.arange(len(self.log_ratio))  # the initial draw that each descends from
        self._folds: list[np.ndarray] = []
        self._snapshots: deque[Particles] = deque(maxlen=_SNAPSHOTS)

    def resample(self, parents: np.ndarray) -> None:
        self.particles, self.log_ratio = self.particles.select(parents), self.log_ratio[parents]
        self.lineage = self.lineage[parents]
        order = np.argsort(self.lineage, kind="stable")
        boundaries = np.flatnonzero(np.diff(self.lineage[order], prepend=-1))
        self._folds = np.split(order, [boundaries[np.abs(boundaries - len(order) / 2).argmin()]])
        self._snapshots.clear()

    def _fit_reference(self, rows: np.ndarray) -> Mixture:
        if len(rows) < _MIN_FOLD_FRACTION * len(self.lineage):  # one lineage has taken over
            return self.base
        pooled = Particles.concatenate([snapshot.select(rows) for snapshot in self._snapshots])
        pooled = pooled.select(np.arange(len(pooled.latent)).reshape(-1, len(rows)).T.ravel())
        # Copies of one point become one point of their joint weight: they are no new information.
        _, first, copies = np.unique(pooled.latent[:, 0], return_index=True, return_counts=True)
        order = np.argsort(first)
        return fit_mixture(
            pooled.select(first[order]), 1.0 * copies[order], max_sample_size=len(rows)
        )

    def _move(self, references: list[Mixture], beta: float) -> None:
        old, count = self.particles.latent, len(self.log_ratio)
        step = np.minimum(self.step * np.exp(_STEP_SPREAD * self.rng.standard_normal(count)), 1)
        is_jump = self.rng.random(count) < _JUMP_FRACTION
        step[is_jump] = 1
        new, log_acceptance = np.empty_like(old), np.empty(count)
        for rows, reference in zip(self._folds, references, strict=True):
            new[rows] = reference.perturb(old[rows], step[rows], self.rng)
            log_acceptance[rows] = reference.compute_log_density(old[rows])
            log_acceptance[rows] -= reference.compute_log_density(new[rows])
        proposed = self.target.evaluate(new)
        log_ratio = compute_log_ratio(proposed, self.base)
        log_acceptance += beta * (log_ratio - self.log_ratio)
        log_acceptance += self.base.compute_log_density(new) - self.base.compute_log_density(old)
        accepted = self.rng.exponential(size=count) > -log_acceptance
        both = Particles.concatenate([self.particles, proposed])
        self.particles = both.select(np.arange(count) + count * accepted)
        self.log_ratio = np.where(accepted, log_ratio, self.log_ratio)
        change = np.exp(accepted[~is_jump].mean() - _TARGET_ACCEPTANCE)
        self.step = min(1.5, self.step * change)

    def advance(self, beta: float) -> None:
        """Refit the references, and make MOVES_PER_FIT moves."""
        self._snapshots.append(self.particles)
        references = [self._fit_reference(rows) for rows in reversed(self._folds)]
        for _ in range(MOVES_PER_FIT):
            self._move(references, beta)


def compute_autocorrelation(start: Particles, end: Particles) -> float:
    """The largest of the monitored columns' rank correlations, and the latent's mean one."""
    monitored = (compute_ranks(start.monitored) * compute_ranks(end.monitored)).mean(axis=0)
    a, b = (x.latent - x.latent.mean(axis=0) for x in (start, end))
    latent = (a * b).mean(axis=0) / (a.std(axis=0) * b.std(axis=0) + 1e-300)
    return float(max(monitored.max(), latent.mean(), 0))
