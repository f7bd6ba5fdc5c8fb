"""Seeded draws from the named priors."""

import numpy as np

from eos_tov.eos.model import EquationOfState
from eos_tov.errors import require
from eos_tov.priors.base import BuiltinPrior, Parameters
from eos_tov.priors.registry import get_prior
from eos_tov.priors.variates import StreamVariates

# Random numbers come in blocks with a stream each, so that draw k depends on the seed and k alone.
BLOCK = 1024
_MAX_ATTEMPTS = 500  # blocks of candidates for one block of draws


def check_seed(seed: int) -> int:
    require(0 <= seed < 2**63, f"`seed` must be a whole number from 0 to 2^63 - 1, not {seed}.")
    return int(seed)


def _concatenate_rows(parts: list[Parameters], rows: slice) -> Parameters:
    return {name: np.concatenate([part[name] for part in parts])[rows] for name in parts[0]}


def _draw_block(prior: BuiltinPrior, seed: int, block: int) -> Parameters:
    """By rejection sampling, so that every draw lies within the prior."""
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(block,)))
    if not prior.has_cuts:
        return prior.draw_parameters(StreamVariates(rng, BLOCK))
    parts: list[Parameters] = []
    count = 0
    while count < BLOCK:
        require(
            len(parts) < _MAX_ATTEMPTS,
            f"only {count} of {len(parts) * BLOCK:,} draws pass the cuts of the prior "
            f"{prior.name}. Change its ranges.",
        )
        candidates = prior.draw_parameters(StreamVariates(rng, BLOCK))
        is_valid = prior.build_members(candidates).is_valid
        parts.append({name: values[is_valid] for name, values in candidates.items()})
        count += int(is_valid.sum())
    return _concatenate_rows(parts, slice(BLOCK))


def draw_parameters(prior: BuiltinPrior, seed: int, start: int, stop: int) -> Parameters:
    """The parameters of draws start to stop - 1."""
    first = start // BLOCK
    blocks = [_draw_block(prior, seed, block) for block in range(first, -(-stop // BLOCK))]
    return _concatenate_rows(blocks, slice(start - first * BLOCK, stop - first * BLOCK))


def draw_eos(
    prior: str | BuiltinPrior,
    count: int,
    *,
    seed: int = 0,
    crust: str | None = None,
    saturation_density: float | None = None,
) -> EquationOfState:
    """The first `count` EoSs of a named prior, or of one from `get_prior`, before any mass cut."""
    require(count > 0, f"`count` must be at least 1, not {count}.")
    if isinstance(prior, str):
        prior = get_prior(prior, crust=crust, saturation_density=saturation_density)
    else:
        require(
            isinstance(prior, BuiltinPrior) and crust is None and saturation_density is None,
            "`prior` must be a name, or what et.get_prior gives, with its options set there.",
        )
    return prior.build_members(draw_parameters(prior, check_seed(seed), 0, count))
