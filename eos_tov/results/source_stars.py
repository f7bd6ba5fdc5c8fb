"""The stars of each source, for each sample of a fit."""

from typing import NamedTuple

import numpy as np

from eos_tov.blocks import run_in_blocks
from eos_tov.likelihood.merger import MergerTerm
from eos_tov.likelihood.registry import build_source_terms
from eos_tov.likelihood.star_draws import draw_star_positions
from eos_tov.likelihood.term import select_rtol
from eos_tov.methods.base import Problem, Samples
from eos_tov.observations.model import Observation
from eos_tov.solver.sequences import solve_sequences

_NO_STAR_CHI_SQUARED = 1e12
_STAR_QUANTITIES = ("central_density", "mass", "radius")


class SourceStars(NamedTuple):
    """(members, sources) arrays, in the order of `observations.names`. They are Ensemble's."""

    source_chi_squared: np.ndarray  # of the closest approach
    source_central_density: np.ndarray
    source_mass: np.ndarray
    source_radius: np.ndarray
    source_companion_central_density: np.ndarray
    source_companion_mass: np.ndarray
    source_companion_radius: np.ndarray


def has_source_draws(problem: Problem) -> bool:
    return not (problem.settings.is_paper or problem.settings.prior_only)


def _get_relative_error(row: Observation) -> float:
    return min(min(errors) / value for value, *errors in row.get_measurements().values())


def compute_source_stars(problem: Problem, samples: Samples) -> SourceStars:
    """Posterior draws; or, where the samples are no posterior, the nearest stars."""
    settings, rows = problem.settings, problem.observations.rows
    terms, masses = build_source_terms(problem.observations), problem.build_likelihood().masses
    out, rtol = np.full((7, len(samples.eos), len(terms)), np.nan), select_rtol(terms)
    # By the rank of a name, so that the order of a file's rows changes no draw.
    ranks = np.argsort(np.argsort(problem.observations.names)).tolist()

    def process_block(block: slice) -> None:
        sequences = solve_sequences(
            samples.eos[block], min_mass=settings.min_mass, rtol=rtol, causal=not settings.is_paper
        )
        weights = masses.apply(
            sequences, {k: samples.parameters[k][block] for k in masses.hyperpriors}
        )
        for index, term in enumerate(terms):
            out[:4, block, index] = term.match(sequences)
            star_count: int = getattr(term, "star_count", 0)
            if not (has_source_draws(problem) and star_count):
                continue
            rng = np.random.default_rng([settings.seed, 3, block.start, ranks[index]])
            if isinstance(term, MergerTerm):
                stars = sequences
                positions = term.draw_positions(stars, weights.merger_populations, rng)
            else:
                stars, error = weights.stars, _get_relative_error(rows[index])
                positions = draw_star_positions(term, stars, error, rng)[None]
            for offset, star in zip((1, 4), positions, strict=False):
                values = [stars.evaluate(quantity, star) for quantity in _STAR_QUANTITIES]
                out[offset : offset + 3, block, index] = values

    run_in_blocks(process_block, len(samples.eos) if terms else 0)
    return SourceStars(np.fmin(out[0], _NO_STAR_CHI_SQUARED), *out[1:])
