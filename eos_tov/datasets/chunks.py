"""One chunk of a dataset: draw, solve, and apply the mass cut. Workers run this."""

import math
from typing import NamedTuple

import numba
import numpy as np

from eos_tov.compiled import get_code_version
from eos_tov.datasets.pipeline import Pipeline, get_pipeline
from eos_tov.datasets.rows import (
    BELOW_MASS_CUT,
    KEPT_WITH_ACAUSAL_STAR,
    OUTCOME_COUNT,
    SOLVER_FAILED,
    Columns,
    Cuts,
    KeptDraws,
    SolvedDraws,
    classify_draw,
    fill_row,
    read_gamma,
)
from eos_tov.datasets.settings import DatasetSettings
from eos_tov.eos.spec import PiecewiseEosSpec
from eos_tov.errors import require
from eos_tov.priors.draws import draw_parameters
from eos_tov.priors.polytrope import SEGMENT_TOPS
from eos_tov.solver.cpu import select_precision


class DrawCounts(NamedTuple):
    """The number of draws with each outcome."""

    kept: int
    below_mass_cut: int
    solver_failed: int
    kept_with_acausal_star: int  # a stable one


class Chunk(NamedTuple):
    columns: dict[str, np.ndarray]  # the kept rows, under their names in the file
    counts: DrawCounts
    checksum: int

    @property
    def row_bytes(self) -> dict[str, int]:
        return {name: x.itemsize * math.prod(x.shape[1:]) for name, x in self.columns.items()}


def compute_checksum(columns: dict[str, np.ndarray]) -> int:
    """The sum of all 64-bit words. It detects lost writes at a tenth of the cost of a CRC."""
    total = 0
    for column in columns.values():
        data = column.reshape(-1).view(np.uint8)
        words, tail = data[: len(data) // 8 * 8].view(np.uint64), data[len(data) // 8 * 8 :]
        total += int(words.sum()) + int.from_bytes(tail.tobytes())
    return total % 2**63


def _solve_draws(
    pipeline: Pipeline, spec: PiecewiseEosSpec, settings: DatasetSettings, float_type: np.dtype
) -> SolvedDraws:
    count, width = spec.table_shape[0], settings.grid_points
    density = pipeline.upload("density", settings.density[None])
    stars = pipeline.allocate("stars", (3, count, width))
    status = pipeline.allocate("star status", (count, width), np.uint8)
    draws = SolvedDraws(
        pipeline.solve_spec(spec, density, settings.rtol, stars, status),
        stars,
        status,
        density,
        pipeline.allocate("intervals", (count, width - 1), bool),
        pipeline.allocate("causal limit", (count,)),
        pipeline.allocate("outcome", (count,), np.uint8),
    )
    example = pipeline.allocate("example", (1,), float_type)
    pipeline.run(classify_draw, count, draws, Cuts(settings.rtol, settings.mass_cut, example))
    return draws


def _allocate_columns(pipeline: Pipeline, shape: tuple[int, int], float_type: np.dtype) -> Columns:
    dtypes = Columns(float, float, float_type, float_type, float_type, np.uint8, bool, bool, bool)
    return Columns._make(
        pipeline.allocate(name, shape[:1] if name == "max_mass_is_lower_bound" else shape, dtype)
        for name, dtype in dtypes._asdict().items()
    )


def solve_chunk(settings: DatasetSettings, version: str, start: int, stop: int) -> Chunk:
    """The kept rows among draws start to stop - 1."""
    require(
        version == get_code_version(),
        f"a worker runs eos-tov {get_code_version()}, not {version}. Install the same version on "
        "every worker.",
    )
    numba.set_num_threads(1)  # thread-local: other threads solve other chunks
    prior, pipeline = settings.get_prior(), get_pipeline(settings.device)
    parameters = draw_parameters(prior, settings.seed, start, stop)
    spec = prior.build_spec(parameters)
    # Digits beyond the solver's precision are noise, and would take a third more disk space.
    float_type = select_precision(settings.rtol).dtype
    draws = _solve_draws(pipeline, spec, settings, float_type)
    (outcome,) = pipeline.download_all(draws.outcome)
    rows, tally = (
        np.flatnonzero(outcome < BELOW_MASS_CUT),
        np.bincount(outcome, None, OUTCOME_COUNT),
    )
    if len(rows) < len(outcome):
        parameters = {name: values.take(rows, axis=0) for name, values in parameters.items()}

    kept = KeptDraws(draws, pipeline.upload("rows", rows))
    on_device = _allocate_columns(pipeline, (len(rows), settings.grid_points), float_type)
    pipeline.run(fill_row, len(rows), on_device, kept)
    if "gamma_fraction" in parameters:
        # The five segments follow the crust, and the polytrope that joins it if there is one.
        first_segment = spec.bases.shape[1] + ("saturation_pressure" in parameters)
        gamma = pipeline.allocate("gamma", (len(rows), len(SEGMENT_TOPS)))
        pipeline.tabulate(read_gamma, kept, first_segment, gamma)
        (gamma,) = pipeline.download_all(gamma)
        parameters["gamma"] = np.where(parameters.get("is_polytrope", True), gamma.T, np.nan).T
    columns = {
        "draw": start + rows,
        **Columns._make(pipeline.download_all(*on_device))._asdict(),
        **{f"parameters/{name}": np.ascontiguousarray(x) for name, x in parameters.items()},
    }
    counts = tally[[BELOW_MASS_CUT, SOLVER_FAILED, KEPT_WITH_ACAUSAL_STAR]].tolist()
    return Chunk(columns, DrawCounts(len(rows), *counts), compute_checksum(columns))
