"""Radial stability along a sequence of stars, by the turning-point criterion."""

import math

import numpy as np

from eos_tov.compiled import device_function, kernel
from eos_tov.solver.stars import Stars


def find_stable_intervals(stars: Stars, rtol: float) -> np.ndarray:
    """For (n_eos, n) stars of rising central density, whether each of the n - 1 gaps is stable."""
    stable = np.zeros((len(stars.mass), stars.mass.shape[1] - 1), np.bool_)
    mass, radius = np.ascontiguousarray(stars.mass), np.ascontiguousarray(stars.radius)
    _label_batch(mass, radius, rtol, stable)
    return stable


def find_stable_stars(intervals: np.ndarray) -> np.ndarray:
    """The stars that have no unstable interval beside them."""
    padded = np.pad(intervals, ((0, 0), (1, 1)), mode="edge")
    return padded[:, 1:] & padded[:, :-1]


@device_function
def _count_unstable_modes(mode_count: int, radius_rises: bool) -> int:
    """After an extremum of M. An even mode changes stability if R falls, and an odd one if not."""
    highest_is_even = mode_count % 2 == 1
    return mode_count - 1 if mode_count > 0 and highest_is_even != radius_rises else mode_count + 1


@device_function
def label_sequence(mass: np.ndarray, radius: np.ndarray, rtol: float, stable: np.ndarray) -> None:
    """Set stable[i] for the interval after star i (Bardeen, Thorne & Meltzer 1966).

    An extremum counts once the mass has left it by more than `rtol`. Each run of solved stars
    starts stable if its mass rises.
    """
    mode_count, extremum = -1, -1  # neither is known yet
    for star in range(len(mass)):
        if star > 0:
            stable[star - 1] = False
        if math.isnan(mass[star]) or extremum < 0:
            mode_count, extremum = -1, -1 if math.isnan(mass[star]) else star
            continue
        change = mass[star] - mass[extremum]
        if mode_count < 0 or (change < 0.0 if mode_count % 2 == 0 else change > 0.0):
            if abs(change) <= rtol * mass[extremum]:
                continue
            if mode_count < 0:
                mode_count = 0 if change > 0.0 else 1
            else:
                # Just past a density jump, M and R turn almost together. So R counts as rising
                # only if it does so on both sides, as in the spiral past the maximum mass.
                radius_rises = radius[extremum - 1] < radius[extremum] < radius[star]
                mode_count = _count_unstable_modes(mode_count, radius_rises)
        for interval in range(extremum, star):
            stable[interval] = mode_count == 0
        extremum = star


@kernel
def _label_batch(mass: np.ndarray, radius: np.ndarray, rtol: float, stable: np.ndarray) -> None:
    for eos in range(len(mass)):
        label_sequence(mass[eos], radius[eos], rtol, stable[eos])
