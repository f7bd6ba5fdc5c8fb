"""A prior and a likelihood, as one function of the latent."""

import math
from dataclasses import dataclass

import numpy as np

from eos_tov.blocks import run_in_blocks, serialize_user_code
from eos_tov.likelihood.batches import Solved
from eos_tov.likelihood.precompile import share_compilation
from eos_tov.likelihood.total import Likelihood
from eos_tov.likelihood.user_terms import is_builtin
from eos_tov.methods.features import FEATURE_COUNT, compute_features
from eos_tov.priors.base import BuiltinPrior, Prior
from eos_tov.priors.batch import build_batch, compute_parameters
from eos_tov.sampling.target import Evaluation
from eos_tov.solver.device import check_device, load_cuda_driver

_SUPPORT_BATCH, _MAX_SUPPORT_DRAWS = 5000, 1_000_000
_SUPPORT_ERROR = 0.005  # of the logarithm of the valid fraction


def _is_plain_spec(prior: Prior) -> bool:
    """Whether its EoSs are just the integral of `build_spec`, with no further cut."""
    methods = ("build_eos", "build_members")
    return all(getattr(type(prior), x, None) is getattr(BuiltinPrior, x) for x in methods)


@dataclass(frozen=True)
class Model:
    """With the `device` "cuda", a missing GPU raises InputError at once."""

    prior: Prior
    likelihood: Likelihood
    device: str = "cpu"

    def __post_init__(self) -> None:
        if check_device(self.device) == "cuda":
            load_cuda_driver()

    @property
    def dimension(self) -> int:
        """The prior's latent comes first, then the likelihood's."""
        return self.prior.dimension + self.likelihood.dimension

    @property
    def host_term_names(self) -> list[str]:
        """The user's terms. On a GPU, each batch's sequences are copied to the host for them."""
        return [x.name for x in self.likelihood.host_terms.values() if not is_builtin(x)]

    def _solve(self, latent: np.ndarray) -> tuple[np.ndarray, Solved | None]:
        """The indices of the members that were solved. Only on a GPU may some be invalid."""
        prior, likelihood, is_gpu = self.prior, self.likelihood, self.device == "cuda"
        if is_gpu and _is_plain_spec(prior) and not self.host_term_names:
            assert isinstance(prior, BuiltinPrior)
            parameters = prior.compute_parameters(latent)
            return np.arange(len(latent)), likelihood.gpu.solve(
                prior.build_spec(parameters), parameters
            )
        eos, parameters = build_batch(prior, latent), {}
        if not len(valid := np.flatnonzero(eos.is_valid)):
            return valid, None
        if likelihood.uses_parameters:
            with serialize_user_code(prior):
                parameters = compute_parameters(prior, latent[valid])
        solve = likelihood.gpu.solve if is_gpu else likelihood.solve
        return valid, solve(eos if len(valid) == len(eos) else eos[valid], parameters)

    def evaluate(self, latent: np.ndarray) -> Evaluation:
        count, likelihood = len(latent), self.likelihood
        eos_latent, own_latent = np.split(latent, [self.prior.dimension], axis=1)
        features = np.zeros((count, FEATURE_COUNT))
        out = Evaluation(np.full(count, -np.inf), features, np.zeros(count, bool))

        def evaluate_block(block: slice) -> None:
            members, solved = self._solve(eos_latent[block])
            if solved is not None:
                batch, rows = likelihood.wrap(solved), block.start + members
                total = likelihood.evaluate_terms(batch, own_latent[rows]).sum(axis=1)
                is_valid, out.features[rows] = compute_features(batch, likelihood.min_mass)
                out.is_valid[rows], out.log_likelihood[rows] = (
                    is_valid,
                    np.where(is_valid, total, -np.inf),
                )

        if self.device == "cuda":
            likelihood.gpu.run_in_blocks(evaluate_block, count)
        else:
            with share_compilation(likelihood.groups):
                run_in_blocks(evaluate_block, count, len(likelihood.terms))
        return out


def estimate_log_support(prior: Prior, rng: np.random.Generator) -> tuple[float, float]:
    """ln of the fraction of the latent space that gives valid EoSs, and its error."""
    valid = total = 0
    while total < _MAX_SUPPORT_DRAWS:
        latent = rng.standard_normal((_SUPPORT_BATCH, prior.dimension))
        valid, total = valid + int(build_batch(prior, latent).is_valid.sum()), total + len(latent)
        error = math.sqrt((1 - valid / total) / valid) if valid else math.inf
        if error <= _SUPPORT_ERROR:
            break
    return math.log(max(valid, 1) / total), error
