"""The SLy crust, the nuclear metamodel up to a break density, and a sound-speed extension."""

from collections.abc import Mapping
from functools import cache
from inspect import signature
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from eos_tov.eos.crust import CRUST_TOP, CRUSTS, build_crust_table
from eos_tov.eos.linear_sound_speed import append_linear_sound_speed
from eos_tov.eos.model import EquationOfState
from eos_tov.eos.nodes import MatterNodes, append_node_segments
from eos_tov.eos.nuclear_matter import (
    SYMMETRIC_PARAMETERS,
    SYMMETRY_PARAMETERS,
    compute_coefficients,
    fill_energies,
    fill_equilibrium_nodes,
)
from eos_tov.eos.segments import DENSITY, Segment, compute_sound_speed_squared
from eos_tov.eos.spec import PiecewiseEosSpec, SegmentSpec, SegmentType, build_spec, integrate_spec
from eos_tov.eos.validation import convert_to_array, validate_finite
from eos_tov.errors import require
from eos_tov.units import SATURATION_DENSITY

CORE_BOTTOM = 0.75 * SATURATION_DENSITY
BREAK_LIMITS = (0.13, 0.64)  # fm^-3
TOP_DENSITY = 25 * SATURATION_DENSITY

_CORE_SEGMENTS, _EXTENSION_SEGMENTS = 10, 20


class MetamodelSpec(NamedTuple):
    """A member that fails either condition is NaN in `spec`."""

    spec: PiecewiseEosSpec
    has_positive_symmetry_energy: np.ndarray
    is_stable_and_causal: np.ndarray


@cache
def _build_crust() -> np.ndarray:
    table = build_crust_table(CRUSTS["SLy"], CRUST_TOP)
    return table[np.unique(table[:, DENSITY], return_index=True)[1]]


@np.errstate(all="ignore")
def build_metamodel_spec(parameters: Mapping[str, np.ndarray]) -> MetamodelSpec:
    """The keys are the keywords of `build_metamodel_eos`, each with a leading batch axis."""
    break_density = parameters["break_density"]
    count, exponents = len(break_density), np.linspace(0, 1, _CORE_SEGMENTS + 1)
    density = CORE_BOTTOM * (break_density[:, None] / CORE_BOTTOM) ** exponents
    potential, pressure, symmetry_energy = np.empty((3, *density.shape))
    nodes = MatterNodes(density, potential, pressure)
    fill_equilibrium_nodes(compute_coefficients(parameters), nodes, symmetry_energy)
    junction = SegmentSpec(SegmentType.POLYTROPE_TO_PRESSURE, CORE_BOTTOM, pressure[:, 0])
    tables = append_node_segments(
        integrate_spec(build_spec(_build_crust(), [junction])).tables, nodes
    )

    core = Segment(*np.moveaxis(tables[:, -_CORE_SEGMENTS - 1 :], 2, 0))  # with the junction
    cs2 = np.asarray(compute_sound_speed_squared(core, core.eta))
    is_positive = (symmetry_energy > 0).all(axis=1)
    is_physical = ((cs2 > 0) & (cs2 <= 1)).all(axis=1) & (np.diff(pressure) > 0).all(axis=1)
    tables[~(is_positive & is_physical)] = np.nan

    node_density = np.c_[break_density, parameters["node_density"], np.full(count, TOP_DENSITY)]
    node_cs2 = np.c_[cs2[:, -1], parameters["node_sound_speed_squared"]]
    tables = append_linear_sound_speed(tables, node_density, node_cs2, _EXTENSION_SEGMENTS)
    end = SegmentSpec(SegmentType.SOUND_SPEED, TOP_DENSITY, 0.0)  # no width, but a spec needs one
    return MetamodelSpec(build_spec(tables, [end]), is_positive, is_physical)


@np.errstate(all="ignore")
def build_metamodel_eos(
    *,
    e_sat: ArrayLike = -16.0,
    k_sat: ArrayLike = 230.0,
    q_sat: ArrayLike = 0.0,
    z_sat: ArrayLike = 0.0,
    e_sym: ArrayLike = 32.0,
    l_sym: ArrayLike = 60.0,
    k_sym: ArrayLike = -100.0,
    q_sym: ArrayLike = 0.0,
    z_sym: ArrayLike = 0.0,
    break_density: ArrayLike = 0.32,
    node_density: ArrayLike = (0.64,),
    node_sound_speed_squared: ArrayLike = (0.6, 0.6),
) -> EquationOfState:
    """Nuclear matter in beta equilibrium, from its empirical parameters in MeV.

    The `_sym` parameters expand neutron matter's energy minus that of symmetric matter. Above
    `break_density` (fm^-3), cs^2 is linear in n between the nodes. `node_sound_speed_squared` has
    one more entry than `node_density`, for the last node at 4 fm^-3. A leading axis on any
    parameter makes a batch. Invalid values are treated as in `piecewise_polytrope`.
    """
    empirical = e_sat, k_sat, q_sat, z_sat, e_sym, l_sym, k_sym, q_sym, z_sym
    scalars = dict(zip((*SYMMETRIC_PARAMETERS, *SYMMETRY_PARAMETERS), empirical, strict=True))
    validator, parameters = validate_finite(
        scalars | {"break_density": break_density},
        {"node_density": node_density, "node_sound_speed_squared": node_sound_speed_squared},
    )
    *_, start, density, cs2 = parameters.values()
    require(
        cs2.shape[-1] == density.shape[-1] + 1,
        f"{density.shape[-1]} values of `node_density` need {density.shape[-1] + 1} of "
        f"`node_sound_speed_squared`, not {cs2.shape[-1]}: the last is for {TOP_DENSITY:g} fm^-3.",
    )
    validator.check_range("break_density", start, BREAK_LIMITS)
    validator.check_range("node_sound_speed_squared", cs2, (0, 1), is_vector=True)
    validator.check(
        (density >= start[..., None]).all(axis=-1)
        & (np.diff(density, append=TOP_DENSITY) >= 0).all(axis=-1),
        f"`node_density` must ascend from `break_density` to {TOP_DENSITY:g} fm^-3, not {{}}.",
        density,
    )
    spec, is_positive, is_physical = build_metamodel_spec(
        {
            name: validator.broadcast(values, is_vector=name.startswith("node_"))
            for name, values in parameters.items()
        }
    )
    validator.check(
        is_positive.reshape(validator.shape),
        "the symmetry energy is negative below `break_density`. Raise `l_sym` or `k_sym`, or lower "
        "`break_density`.",
    )
    validator.check(
        is_physical.reshape(validator.shape),
        f"the pressure must rise from the crust's at {CRUST_TOP} fm^-3 to `break_density`, with "
        "cs below c, and with these empirical parameters it does not.",
    )
    return validator.build_eos(spec, "the empirical parameters")


def compute_metamodel_energy(
    density: ArrayLike, asymmetry: ArrayLike, **parameters: ArrayLike
) -> np.ndarray:
    """The energy per nucleon in MeV, without rest mass or electrons. All arguments broadcast.

    `asymmetry` is 0 for symmetric and 1 for neutron matter. `parameters` are the nine empirical
    parameters of `build_metamodel_eos`, with its defaults.
    """
    names = (*SYMMETRIC_PARAMETERS, *SYMMETRY_PARAMETERS)
    for name in parameters:
        require(name in names, f"unknown parameter {name!r}. Choose from {', '.join(names)}.")
    defaults = signature(build_metamodel_eos).parameters
    given = {"density": density, "asymmetry": asymmetry}
    given |= {name: parameters.get(name, defaults[name].default) for name in names}
    arrays = [convert_to_array(*item) for item in given.items()]
    require(np.all(arrays[0] >= 0), "`density` must not be negative or NaN.")
    require(np.all(abs(arrays[1]) <= 1), "`asymmetry` must lie from -1 to 1.")
    out = np.empty(np.broadcast_shapes(*(x.shape for x in arrays)))
    n, d, *columns = (np.broadcast_to(x, out.shape).flatten() for x in arrays)
    coefficients = compute_coefficients(dict(zip(names, columns, strict=True)))
    fill_energies(coefficients, n, d, out.reshape(-1))
    return out
