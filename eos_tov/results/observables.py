"""Solves every sample at a tight tolerance. All that a fit reports comes from here."""

import numpy as np

from eos_tov.blocks import run_in_blocks
from eos_tov.likelihood.population import EDGE_FRACTION
from eos_tov.methods.base import RESULT_RTOL, Problem, Samples
from eos_tov.priors.base import BuiltinPrior
from eos_tov.results.ensemble import Ensemble
from eos_tov.results.quantities import QUANTITIES
from eos_tov.results.result import FitResult
from eos_tov.results.source_stars import compute_source_stars, has_source_draws
from eos_tov.solver.sequences import solve_sequences

_MASS_STEP = 0.02  # Msun, between the rows of the radius band
_MAX_BAND_MASS = 10.0


def compute_observables(problem: Problem, samples: Samples) -> FitResult:
    settings, eos, grid, count = problem.settings, samples.eos, samples.density, len(samples.eos)
    masses = np.arange(settings.min_mass, _MAX_BAND_MASS, _MASS_STEP)
    radius, tidal = np.full((2, count, len(masses)), np.nan)
    is_causal_limit = np.empty(count, bool)
    quantities = {quantity.name: np.empty(count) for quantity in QUANTITIES}
    is_lower_bound, stars_at_1p4 = np.empty(count, bool), np.empty(count, int)
    indicators: dict[str, np.ndarray] = {}

    def solve_block(rows: slice) -> None:
        # The paper's method rejects an acausal member whole, and reports it as it is.
        sequences = solve_sequences(
            eos[rows], min_mass=settings.min_mass, rtol=RESULT_RTOL, causal=not settings.is_paper
        )
        for quantity in QUANTITIES:
            quantities[quantity.name][rows] = quantity.compute(sequences)
        if isinstance(problem.prior, BuiltinPrior):
            for name, values in problem.prior.compute_indicators(sequences).items():
                indicators.setdefault(name, np.empty(count, bool))[rows] = values
        is_lower_bound[rows] = sequences.max_mass_is_lower_bound
        is_causal_limit[rows] = sequences.max_mass_is_causal_limit
        stars_at_1p4[rows] = sequences.count_at_mass(1.4)
        width = np.searchsorted(masses, np.nanmax(sequences.max_mass, initial=0))
        positions = sequences.locate(masses[None, :width])
        radius[rows, :width] = sequences.evaluate("radius", positions)
        tidal[rows, :width] = sequences.evaluate("tidal_deformability", positions)

    run_in_blocks(solve_block, count)
    shown = masses < np.nanmax(quantities["max_mass"], initial=1.5)
    sources, matter, check = (
        compute_source_stars(problem, samples),
        eos.matter(grid),
        samples.emulator,
    )
    loss = samples.loss
    if loss is None:
        loss = sources.source_chi_squared.sum(axis=1) + np.sum(samples.latent.mean(axis=0) ** 2)
    edges = {
        name.removesuffix("_fraction"): values * quantities["max_mass"]
        for name, values in samples.parameters.items()
        if name.endswith(f"population_{EDGE_FRACTION}")
    }
    ensemble = Ensemble(
        segments=eos.tables,
        latent=samples.latent,
        parameters=samples.parameters | edges | dict(sorted(indicators.items())),
        log_likelihood=samples.log_likelihood,
        quantities=quantities,
        status=samples.status,
        loss=loss,
        pressure=matter.pressure,
        energy_density=matter.energy_density,
        sound_speed_squared=eos.matter(np.sqrt(grid[1:] * grid[:-1])).sound_speed_squared,
        radius=radius[:, shown],
        tidal_deformability=tidal[:, shown],
        max_mass_is_lower_bound=is_lower_bound,
        max_mass_is_causal_limit=is_causal_limit,
        stars_at_1p4=stars_at_1p4,
        **sources._asdict(),
        emulator_mass_error=check.mass_error if check else np.full(count, np.nan),
        emulator_radius_error=check.radius_error if check else np.full(count, np.nan),
    )
    return FitResult(
        settings=settings,
        observations=problem.observations,
        emulator=check.record if check else {},
        density=grid,
        mass=masses[shown],
        all_members=ensemble,
        diagnostics=samples.sampling,
        eos_rounding=eos.rounding,
        has_source_draws=has_source_draws(problem),
    )
