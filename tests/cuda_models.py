"""Models that hold every kind of term. As a script, it evaluates one on the GPU."""

import inspect
import pickle
import sys

import numba
import numpy as np

import eos_tov as et
from eos_tov.likelihood.registry import build_source_terms, build_theory_terms
from eos_tov.likelihood.total import Likelihood
from eos_tov.methods.model import Model
from eos_tov.observations.mergers import Merger


class RadiusTerm:
    name, uses_parameters = "own", True

    def compute_log_likelihood(self, sequences):
        return sequences.parameters["g0"] - sequences.interpolate("radius", 1.2)


def build_model(case, path, band, device):
    data, row = et.load_observations(path), et.Observation.from_errors
    rows = [
        row("bars", mass=1.4, mass_err=0.1, radius=12, radius_err=(0.5, 1), correlation=0.3),
        row("spin", mass=1.34, mass_err=1e-4, moment_of_inertia=80, moment_of_inertia_err=20),
        row("bound", mass=2.3, mass_err=0.2, kind="max_mass_upper_bound"),
    ]
    errors = {"mass_ratio_err": 0.1, "lambda_tilde": 500, "lambda_tilde_err": (150, 250)}
    mergers = [
        Merger.from_errors(f"M{x}", chirp_mass=x, mass_ratio=0.9, **errors) for x in (1.1, 1.2)
    ]
    data = et.Observations([*data.rows, *rows], (), data.densities, [*data.mergers, *mergers])
    prior, mass_prior, own_terms = {
        "theory": ("metamodel", "population", []),
        "host": ("spectral", "uniform-to-mmax", [RadiusTerm()]),
    }[case]
    if case == "theory":
        data = et.with_theory(data, chiral_eft=band, pqcd=True, symmetry_energy="crex")
    prior = et.get_prior(prior)
    terms = [*build_source_terms(data), *build_theory_terms(data, prior), *own_terms]
    return Model(prior, Likelihood(terms, mass_prior, 0.5, 1e-4), device)


def evaluate_each_term(model, latent):
    eos_latent, own_latent = np.hsplit(latent, [model.prior.dimension])
    eos, parameters = model.prior.build_eos(eos_latent), model.prior.compute_parameters(eos_latent)
    return model.likelihood.evaluate(eos, parameters, own_latent, model.device)


def run_model(model, latent):
    """The results; each kernel with its signature; the buffers that a second batch allocates."""
    from eos_tov.solver import cuda_backend

    kernels, launch = set(), cuda_backend.launch_kernel

    def record_launch(kernel, thread_count, stream, *arguments):
        closure = inspect.getclosurevars(kernel.py_func).nonlocals
        name = next(iter(closure.items()), kernel.py_func.__code__.co_name)
        kernels.add((name, tuple(map(numba.typeof, arguments))))
        launch(kernel, thread_count, stream, *arguments)

    cuda_backend.launch_kernel = record_launch
    evaluation, buffers = model.evaluate(latent), model.likelihood.gpu._backend._buffers
    before, each_term = dict(buffers), evaluate_each_term(model, latent[:1])
    return evaluation, each_term, kernels, [k for k, x in buffers.items() if x is not before.get(k)]


if __name__ == "__main__":
    results = run_model(build_model(*sys.argv[1:], "cuda"), pickle.load(sys.stdin.buffer))
    pickle.dump(results, sys.stdout.buffer)
