"""A solved batch of EoSs, wherever it lies: on the host, or on a GPU."""

import math
import threading
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from eos_tov.eos.model import EquationOfState
from eos_tov.eos.spec import PiecewiseEosSpec, integrate_member
from eos_tov.likelihood.groups import TermGroup, TermInputs, group_terms
from eos_tov.likelihood.term import LikelihoodTerm, attach_parameters
from eos_tov.priors.base import Parameters
from eos_tov.solver.backend import Backend
from eos_tov.solver.device import load_cuda_driver
from eos_tov.solver.polyline import Polylines
from eos_tov.solver.scan import MIN_DENSITY, limit_rtol, run_scan
from eos_tov.solver.scan_stages import CAUSAL_LIMIT, ScanSettings
from eos_tov.solver.sequences import StellarSequences, assemble_sequences
from eos_tov.solver.spans import MAX_MASS, MAX_MASS_DENSITY
from eos_tov.solver.tracing import build_polylines

_BLOCK_SIZE = 8192  # EoSs, whose buffers take about 1 GB


class SolvedBatch(NamedTuple):
    """The arrays of `groups` and `inputs` are the backend's."""

    backend: Backend
    groups: Sequence[TermGroup]
    inputs: TermInputs
    parameters: Parameters
    get_sequences: Callable[[], StellarSequences]  # on the host, for a user's terms


type Solved = StellarSequences | SolvedBatch


class GpuSolver:
    """Holds a likelihood's data and buffers on the GPU. A batch is valid until the next one."""

    def __init__(self, terms: Sequence[LikelihoodTerm], min_mass: float, rtol: float) -> None:
        load_cuda_driver()
        from eos_tov.solver.cuda_backend import CudaBackend

        self._backend, self._lock = CudaBackend(), threading.Lock()
        self._min_mass, self._rtol, upload = float(min_mass), rtol, self._backend.upload_constant
        self._groups = [
            group._replace(data=tuple(map(upload, group.data)))
            for group in group_terms(terms, max_bytes=math.inf)
        ]
        self._defaults: dict[str, Any] = {
            name: upload(value)
            for name, value in TermInputs._field_defaults.items()
            if isinstance(value, np.ndarray)
        }

    def run_in_blocks(self, function: Callable[[slice], None], count: int) -> None:
        with self._lock:
            for start in range(0, count, _BLOCK_SIZE):
                function(slice(start, start + _BLOCK_SIZE))

    def solve(
        self, members: EquationOfState | PiecewiseEosSpec, parameters: Parameters | None = None
    ) -> SolvedBatch:
        """A specification is integrated on the GPU too, and its tables stay there."""
        backend, rounding, max_sound_speed = self._backend, 0.0, 1.0
        if isinstance(members, EquationOfState):
            tables = backend.upload("tables", members.tables)
            rounding, max_sound_speed = float(members.rounding), float(members.max_sound_speed)
        else:
            tables = backend.allocate("tables", members.table_shape)
            spec = PiecewiseEosSpec(*map(backend.upload, members._fields, members))
            backend.run(integrate_member, len(tables), spec, tables)
        settings = ScanSettings(MIN_DENSITY, self._min_mass, max_sound_speed, rounding)
        state, rtol = run_scan(backend, tables, settings, self._rtol), limit_rtol(self._rtol)
        lines, summary = build_polylines(backend, state, self._min_mass)

        @cache
        def download_sequences() -> StellarSequences:
            assert isinstance(members, EquationOfState)
            arrays = map(backend.download, (*lines, summary, state.limits[CAUSAL_LIMIT]))
            *fields, own_summary, limit = arrays
            sequences = assemble_sequences(
                members, Polylines(*fields), own_summary, limit, self._min_mass, rtol
            )
            return attach_parameters(sequences, parameters)

        max_mass, density = summary[MAX_MASS], summary[MAX_MASS_DENSITY]
        inputs = TermInputs(lines, max_mass, density, tables, rounding, rtol, **self._defaults)
        return SolvedBatch(backend, self._groups, inputs, parameters or {}, download_sequences)
