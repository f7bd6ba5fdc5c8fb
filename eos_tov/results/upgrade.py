"""Results of formats 1 and 2, brought to the fields of format 3.

They hold no segment tables, so those are rebuilt from the stored pressures. The constants below are
those of the releases that wrote them, and must never follow a change to today's priors or crusts.
"""

from typing import Any, NamedTuple

import numpy as np

from eos_tov.eos.spec import (
    SegmentSpec,
    SegmentType,
    build_spec,
    build_surface_polytrope,
    integrate_spec,
)


class StoredFields(NamedTuple):
    settings: dict[str, Any]
    sampling: dict[str, Any]
    members: dict[str, Any]
    density: np.ndarray


class _Crust(NamedTuple):
    surface_potential: float
    first_pressure: float
    breaks: tuple[float, ...]
    gammas: tuple[float, ...]


_QUANTITIES = ("radius_1p4", "max_mass", "lambda_1p4", "pressure_2nsat", "pressure_3nsat")
_POLYTROPE_TOPS = 0.16 * np.array([1.4, 2.2, 3.3, 4.9, 7.4])
_PAPER_CRUST_END, _PAPER_MIN_RISE = 0.18, 1e-6
# fmt: off
_SLY_CRUST_SEGMENTS = np.array([
    [1.4700843373493973e-08, 0.000381875692886905, 0.0, 0.5842499999999999, 0.0, 931.1917082315392],
    [0.00022792650602409636, 0.009844569885774767, 7.15711098197758e-05, 0.2873300000000001, 0.0,
     931.1917082315392],
    [0.001583012048192771, 0.011770908325739524, 0.005120798181268173, -0.37777000000000005, 0.0,
     931.1917082315392],
    [0.08, 0.024355789576809377, -0.002731233096622087, 0.3569199999999999, 0.0, 931.1917082315392],
])
_PAPER_CRUSTS = (
    _Crust(
        931.1828, 1.15068e-08,
        (5.86828e-08, 2.35786e-05, 0.000329025, 0.00127917, 0.00241331, 0.0406298, 0.0730206,
         0.0994627, 0.15),
        (1.4785, 1.29578, 1.21011, 0.529468, 1.1743, 1.33747, 1.54858, 2.19445, 2.71635, 2.94474),
    ),
    _Crust(
        926.3351, 2.25167e-08,
        (9.64071e-08, 0.000180968, 0.000811586, 0.0119929, 0.0800154, 0.0822732, 0.118078, 0.139024,
         0.160879),
        (1.46468, 1.28266, 0.568001, 1.18149, 1.55761, 42.4021, 2.62887, 2.58985, 2.61135, 2.63599),
    ),
    _Crust(
        930.3699, 3.12169e-08,
        (1.2193e-07, 1.55191e-05, 0.000235957, 0.00130041, 0.0139718, 0.0497408, 0.110359, 0.133465,
         0.161016),
        (1.40923, 1.28389, 1.23271, 0.592156, 1.19209, 1.60171, 2.40037, 2.68321, 2.9662, 3.2658),
    ),
)
# fmt: on


def _build_paper_crusts(end: float) -> list[Any]:
    crusts = []
    for potential, pressure, breaks, gammas in _PAPER_CRUSTS:
        base = build_surface_polytrope(breaks[0], pressure, gammas[0], potential)
        pairs = zip(np.minimum([*breaks[1:], _PAPER_CRUST_END], end), gammas[1:], strict=True)
        segments = [SegmentSpec(SegmentType.POLYTROPE, *pair) for pair in pairs]
        crusts.append(integrate_spec(build_spec(base, segments), single=True))
    return crusts


def _rebuild_segments(stored: StoredFields) -> np.ndarray:
    grid, pressure, base = stored.density, stored.members["pressure"], _SLY_CRUST_SEGMENTS
    segments = [SegmentSpec(SegmentType.POLYTROPE_TO_PRESSURE, grid[0], pressure[:, 0])]
    if stored.settings["method"] == "paper":
        ramp = _PAPER_MIN_RISE * np.arange(len(grid))
        rising = np.exp(np.maximum.accumulate(np.log(pressure) - ramp, axis=1) + ramp)
        at_saturation = [crust.pressure(grid[0]) for crust in _build_paper_crusts(grid[0])]
        nearest = np.abs(np.log(pressure[:, :1] / at_saturation)).argmin(axis=1)
        base = np.array([crust.segments for crust in _build_paper_crusts(grid[0] / 2)])[nearest]
        points = zip(grid, rising.T, strict=True)
        segments = [SegmentSpec(SegmentType.POLYTROPE_TO_PRESSURE, *point) for point in points]
    elif stored.settings.get("prior") == "polytrope":
        # Each polytrope holds several grid points, of which the last two give its Gamma.
        gammas = np.diff(np.log(pressure)) / np.diff(np.log(grid))
        for top in _POLYTROPE_TOPS:
            gamma = gammas[:, np.searchsorted(grid, top) - 2]
            segments.append(SegmentSpec(SegmentType.POLYTROPE, top, gamma))
        segments.append(SegmentSpec(SegmentType.CONTINUE_TO_LIGHT_SPEED, grid[-1], 0.0))
        segments.append(SegmentSpec(SegmentType.SOUND_SPEED, grid[-1], 1.0))
    else:
        points = zip(grid[1:], stored.members["sound_speed_squared"].T, strict=True)
        segments += [SegmentSpec(SegmentType.SOUND_SPEED, *point) for point in points]
    return integrate_spec(build_spec(base, segments)).tables


def upgrade_fields(stored: StoredFields, *, has_only_error_bars: bool) -> StoredFields:
    """Every stored figure is kept as it is."""
    settings, members = dict(stored.settings), dict(stored.members)
    pressure_bounds = settings.pop("saturation_pressure", [1.5, 8.0])
    settings = {
        "prior": "smooth",
        "prior_only": False,
        "quantile_rule": "linear",
        **settings,
        "prior_options": {"saturation_pressure": pressure_bounds},
        "mass_prior": "uniform-to-mmax",
        # Such fits gave their figures, with a warning, even if the final MCMC had not converged.
        "requires_convergence": not (settings["method"] == "network" and has_only_error_bars),
    }
    members.setdefault("latent", np.empty((len(members["status"]), 0)))
    members["max_mass_is_causal_limit"] = np.zeros(len(members["status"]), bool)
    members["quantities"] = {name: members.pop(name) for name in _QUANTITIES}
    members |= {"segments": _rebuild_segments(stored), "parameters": {}, "log_likelihood": {}}
    return stored._replace(settings=settings, members=members)
