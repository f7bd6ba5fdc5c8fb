"""Segments through the exact states of a model that has no closed form."""

from typing import Any, NamedTuple

import numpy as np

from eos_tov.compiled import device_function, kernel, run_parallel
from eos_tov.eos.interpolation import fit_segment
from eos_tov.eos.segments import FIELDS, Segment, compute_top_pressure, read_segment, write_segment


class MatterNodes(NamedTuple):
    """(n_eos, nodes) arrays that obey dP = n d mu. Only differences of mu are used."""

    density: np.ndarray
    chemical_potential: np.ndarray  # MeV
    pressure: np.ndarray


@device_function
def extend_to_state(
    below: Segment, density: float, potential_increment: float, pressure: float
) -> Segment:
    """The segment that matches n, mu and P at both ends. Its cs^2 is accurate to second order."""
    potential = below.surface_potential
    rest_energy: Any = (potential * below.density, potential * density)
    eta: Any = (below.eta, below.eta + potential_increment / potential)
    pressures: Any = (compute_top_pressure(below), pressure)
    fit = fit_segment(rest_energy, eta, pressures, 0, 1)
    return Segment(density, fit.eta, fit.intercept, fit.exponent, fit.pressure_offset, potential)


@kernel
def _fit_rows(
    bases: np.ndarray, nodes: MatterNodes, tables: np.ndarray, start: int, stop: int
) -> None:
    base_rows = bases.shape[1]
    for eos in range(start, stop):
        base, table, mu = bases[eos % len(bases)], tables[eos], nodes.chemical_potential[eos]
        for row in range(base_rows):
            write_segment(table, row, read_segment(base, row))
        segment = read_segment(base, base_rows - 1)
        for i in range(1, len(mu)):
            density, pressure = nodes.density[eos, i], nodes.pressure[eos, i]
            segment = extend_to_state(segment, density, mu[i] - mu[i - 1], pressure)
            write_segment(table, base_rows + i - 1, segment)


def append_node_segments(bases: np.ndarray, nodes: MatterNodes) -> np.ndarray:
    """Tables that continue (1 or n_eos, rows, FIELDS) `bases`, which end at the first node."""
    count, node_count = nodes.density.shape
    tables = np.empty((count, bases.shape[1] + node_count - 1, FIELDS))
    run_parallel(lambda a, b: _fit_rows(bases, nodes, tables, a, b), count, grain=2048)
    return tables
