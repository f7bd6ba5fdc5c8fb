"""The predictive p-value of a source: how far it lies from what the other data predict.

Two tests apply to each source, averaged over EoSs that have not seen it. The first asks whether
its mass can exist. The second asks on which side of the sequence it lies: an unsigned distance
would condemn every source that is more precise than the prediction.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from eos_tov.likelihood.term import SourceTerm
from eos_tov.observations.mergers import Merger, compute_component_masses, compute_lambda_tilde
from eos_tov.observations.model import Observation
from eos_tov.solver.sequences import StellarSequences

_MIN_P_VALUE = 1e-300


class SourceTails(NamedTuple):
    """An entry for each EoS."""

    mass_p_value: np.ndarray  # of the measured mass, or bound, against Mmax
    # The probability of a measurement farther out on the same side of the sequence. It is negative
    # where the EoS predicts less than was measured.
    signed_tail: np.ndarray


def _predict(sequences: StellarSequences, quantity: str, mass: float) -> np.ndarray:
    nearest = np.fmax(np.minimum(mass, sequences.max_mass), sequences.min_mass)
    return sequences.evaluate(quantity, sequences.locate(nearest))


def compute_source_tails(
    source: Observation | Merger, term: SourceTerm, sequences: StellarSequences
) -> SourceTails:
    chi_squared = np.nan_to_num(term.match(sequences).chi_squared, nan=np.inf)
    if isinstance(source, Merger):
        masses = compute_component_masses(source.chirp_mass, source.mass_ratio)
        lambdas = (_predict(sequences, "tidal_deformability", mass) for mass in masses)
        offset = compute_lambda_tilde(source.mass_ratio, *lambdas) - source.lambda_tilde
        mass_p_value, freedom = np.ones(len(sequences)), 1
    elif others := list(source.get_measurements().items())[1:]:
        (quantity, (measured, *_)), freedom = others[0], len(others)
        offset = _predict(sequences, quantity, source.mass) - measured
        excess = np.maximum(source.mass - np.nan_to_num(sequences.max_mass), 0)
        mass_p_value = chdtrc(1, (excess / source.mass_err_minus) ** 2)
    else:
        return SourceTails(chdtrc(1, chi_squared), np.full(len(sequences), 0.5))
    tail = chdtrc(freedom, chi_squared.clip(0)) / 2
    return SourceTails(mass_p_value, np.where(offset > 0, tail, -tail))


def compute_predictive_p_value(tails: SourceTails, weights: np.ndarray) -> float:
    """The lesser of both tests, under normalized `weights`. The second is two-sided."""
    conditional, tail = weights * tails.mass_p_value, np.abs(tails.signed_tail)
    mass_p_value, is_below = max(conditional.sum(), _MIN_P_VALUE), np.signbit(tails.signed_tail)
    sides = (conditional @ np.where(x, tail, 1 - tail) for x in (is_below, ~is_below))
    return float(np.clip(min(mass_p_value, 2 * min(sides) / mass_p_value), _MIN_P_VALUE, 1))
