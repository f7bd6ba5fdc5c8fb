"""A binary neutron-star merger: L = 2 x the integral of p(m1, m2) p(q, Lambda1, Lambda2) dq."""

import math

import numpy as np

from eos_tov.likelihood import merger_integral as integral
from eos_tov.likelihood.groups import DeviceTerm, build_inputs
from eos_tov.likelihood.measurement import Measurement, build_measurement, standardize
from eos_tov.likelihood.population import FLAT_MERGER_POPULATION
from eos_tov.likelihood.tabulated import TAIL_WEIGHT, TAIL_WIDTH
from eos_tov.likelihood.term import SourceMatch, build_match, compute_required_rtol
from eos_tov.observations.mergers import Merger, compute_component_masses, compute_lambda_tilde
from eos_tov.solver.backend import CPU
from eos_tov.solver.sequences import StellarSequences

MASS_ERROR = 0.05  # Msun: the scale of the residual of a sampled component that is above Mmax
_FLOOR = 1e-12  # of the peak of samples that are no ridge
_MASS_SENSITIVITY = 6.0  # -d ln Lambda / d ln M
_LAMBDA_TOLERANCE = 2.5  # the solver's typical error in Lambda, over rtol
_PRECISE_CHIRP_MASS = 0.003  # relative: below it one chirp mass may stand for all
_MAX_CHIRP_NODES, _MAX_GRID_STEPS = 101, 1000
_MATCH_SIGMAS = np.linspace(-5, 5, 15)
_NO_GRID = np.zeros((2, 2, 2), np.float32)


def build_lambda_tilde_measurement(merger: Merger, error_scale: float = 1.0) -> Measurement:
    errors = merger.lambda_tilde_err_minus, merger.lambda_tilde_err_plus
    return build_measurement(merger.lambda_tilde, *(error_scale * x for x in errors))


def _build_chirp_nodes(merger: Merger, relative_error: float) -> np.ndarray:
    """Rows of a chirp mass and its ln weight, so close that they resolve Lambda-tilde's error."""
    spread = merger.chirp_mass_err / merger.chirp_mass
    ratio = _MASS_SENSITIVITY * spread / relative_error
    if ratio < 0.5:
        is_precise = spread < _PRECISE_CHIRP_MASS and ratio < 0.08
        offsets, weights = np.polynomial.hermite_e.hermegauss(1 if is_precise else 3)
    else:
        offsets = np.linspace(-4.5, 4.5, min(int(8 * math.hypot(1, ratio)), _MAX_CHIRP_NODES))
        weights = np.exp(-0.5 * offsets**2)
    chirp_masses = merger.chirp_mass + merger.chirp_mass_err * offsets
    return np.column_stack([chirp_masses, np.log(weights / weights.sum())])


class MergerTerm(DeviceTerm):
    star_count = 2

    def __init__(self, merger: Merger) -> None:
        self.name, self._merger, pdf = merger.name, merger, merger.density
        error = min(merger.lambda_tilde_err_minus, merger.lambda_tilde_err_plus)
        relative_error = error / max(merger.lambda_tilde, error)
        self.rtol = compute_required_rtol(relative_error / _LAMBDA_TOLERANCE)
        chirp_nodes, grid = _build_chirp_nodes(merger, relative_error), _NO_GRID
        numbers = np.zeros(integral.NUMBER_COUNT)
        numbers[integral.CHIRP_NODE_COUNT], numbers[integral.LOG_FLOOR] = len(chirp_nodes), -np.inf
        error_scale = 1.0 if pdf is None else TAIL_WIDTH
        if merger.mass_ratio_err is not None:
            ratio_errors = (error_scale * x for x in merger.mass_ratio_errors)
            numbers[:6] = (
                *build_measurement(merger.mass_ratio, *ratio_errors),
                *build_lambda_tilde_measurement(merger, error_scale),
            )
        if pdf is not None:
            grid, cell_count = np.asarray(pdf.values, np.float32), len(pdf.values) - 1
            q_range = pdf.high[0] - pdf.low[0]
            # Across a step, Lambda-tilde changes by at most a few tenths of its error.
            step_count = np.clip(2 * q_range / relative_error, cell_count, _MAX_GRID_STEPS)
            # On a ridge, p(Lambda1, Lambda2) is about p(Lambda-tilde) / (4 Lambda-tilde).
            tail = math.log(TAIL_WEIGHT / 4 / merger.lambda_tilde) if merger.is_ridge else -np.inf
            numbers[integral.GRID_LOW : integral.IS_RIDGE + 1] = (
                *pdf.low,
                *pdf.high,
                tail,
                int(step_count),
                merger.is_ridge,
            )
            if not merger.is_ridge:
                peak = q_range / cell_count * float(pdf.values.sum(axis=0).max())
                numbers[integral.LOG_FLOOR] = math.log(2 * _FLOOR * peak)
        self.function = integral.evaluate_merger
        self.arrays = numbers, np.resize(chirp_nodes, (_MAX_CHIRP_NODES, 2)), grid

    def compute_log_likelihood(
        self, sequences: StellarSequences, populations: np.ndarray = FLAT_MERGER_POPULATION
    ) -> np.ndarray:
        inputs = build_inputs(sequences)._replace(merger_populations=populations)
        return self.group.evaluate(CPU, inputs)[:, 0]

    def draw_positions(
        self, sequences: StellarSequences, populations: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """(2, EoSs): a posterior draw of the heavier and the lighter star, as point indices."""
        inputs = build_inputs(sequences)._replace(merger_populations=populations)
        totals = self.group.evaluate(CPU, inputs._replace(output=integral.BARE_LOG_LIKELIHOOD))
        inputs = inputs._replace(targets=totals[:, 0] - 1e-9 - rng.exponential(size=len(sequences)))
        outputs = integral.HEAVIER_POSITION, integral.LIGHTER_POSITION
        return np.array(
            [self.group.evaluate(CPU, inputs._replace(output=x))[:, 0] for x in outputs]
        )

    def match(self, sequences: StellarSequences) -> SourceMatch:
        """By Lambda-tilde: at the median masses of samples, or at the best q within error bars."""
        merger, sigmas, mass_error = self._merger, np.zeros(1), MASS_ERROR
        q, tidal = np.array([merger.mass_ratio]), build_lambda_tilde_measurement(merger)
        if merger.mass_ratio_err is not None:
            errors = np.where(_MATCH_SIGMAS < 0, *merger.mass_ratio_errors)
            q = np.clip(merger.mass_ratio + errors * _MATCH_SIGMAS, 0.1, 1)
            sigmas, mass_error = (q - merger.mass_ratio) / errors, errors.max()
        chi_squared, positions = np.zeros(len(q)), []
        for mass in compute_component_masses(merger.chirp_mass, q):
            nearest = np.fmax(np.minimum(mass, sequences.max_mass[:, None]), sequences.min_mass)
            error = np.hypot(mass_error, mass * merger.chirp_mass_err / merger.chirp_mass)
            chi_squared = chi_squared + ((nearest - mass) / error) ** 2
            positions.append(sequences.locate(nearest))
        lambdas = (sequences.evaluate("tidal_deformability", x) for x in positions)
        lambda_tilde = compute_lambda_tilde(q, *lambdas)
        residuals = standardize(tidal, lambda_tilde)
        blur = _MASS_SENSITIVITY * merger.chirp_mass_err / merger.chirp_mass * lambda_tilde
        residuals /= np.hypot(1, blur * min(tidal[1:]))
        # The closest approach on the chord from each node to the next, which may cross a ridge.
        q_step, step = (np.diff(x, append=x[..., -1:]) for x in (sigmas, residuals))
        t = np.clip(-(sigmas * q_step + residuals * step) / (q_step**2 + step**2 + 1e-300), 0, 1)
        chi_squared = chi_squared + (sigmas + t * q_step) ** 2 + (residuals + t * step) ** 2
        best = np.arange(len(sequences)), np.nan_to_num(chi_squared, nan=np.inf).argmin(axis=1)
        return build_match(sequences, chi_squared[best], positions[0][best])
