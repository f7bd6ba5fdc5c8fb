"""The likelihood on a GPU if there is one. Everywhere: in the simulator, and compiled for sm_90."""

import pickle
from types import SimpleNamespace

import cuda_models
import numpy as np
import pytest
from gpu_support import needs_extra, run_on_gpu

import eos_tov as et
from eos_tov.solver import device

CASES = ("theory", "host")


@pytest.fixture(scope="module")
def files(messengers):
    return messengers[0], messengers[1]["chiral_eft"]


def select_latent(model):
    """The two most likely of many members, and between them one that lies outside the prior."""
    latent = np.random.default_rng(0).standard_normal((1000, model.dimension))
    latent[500:] *= 4
    log_likelihood, _, is_valid = model.evaluate(latent)
    return latent[np.insert(np.argsort(-log_likelihood)[:2], 1, np.argmin(is_valid))]


@pytest.fixture(scope="module")
def runs(files):
    """By case: the model on the CPU, a latent, and what `run_model` gives for it on the GPU."""
    out = {}
    for case in CASES:
        latent = select_latent(model := cuda_models.build_model(case, *files, "cpu"))
        output = run_on_gpu(cuda_models.__file__, case, *files, input=pickle.dumps(latent))
        out[case] = model, latent, *pickle.loads(output)
    return out


@needs_extra
@pytest.mark.parametrize("case", CASES)
def test_gpu_model_matches_the_cpu_and_keeps_its_buffers(runs, case):
    model, latent, actual, each_term, _, allocated = runs[case]
    expected = model.evaluate(latent)
    assert actual.is_valid.tolist() == [True, False, True] and not allocated
    assert np.isfinite(expected.log_likelihood).tolist() == [True, False, True]
    np.testing.assert_allclose(actual.log_likelihood, expected.log_likelihood, atol=0.01)
    np.testing.assert_allclose(actual.features, expected.features, rtol=2e-4)
    expected_terms = cuda_models.evaluate_each_term(model, latent[:1])
    np.testing.assert_allclose(each_term, expected_terms, atol=0.005)
    assert model.host_term_names == (["own"] if case == "host" else [])


@needs_extra
def test_every_launched_kernel_compiles_for_sm_90(runs, monkeypatch):
    """With the types of its arguments, of which no kernel may see several."""
    from numba import cuda

    from eos_tov.solver import cuda_backend

    hopper = SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: hopper)
    builders = {"stage": cuda_backend._compile_stage, "function": cuda_backend._compile_entry}
    kernels = runs["theory"][4] | runs["host"][4]
    assert len({name for name, _ in kernels}) == len(kernels) > 20
    for name, signature in kernels:
        kernel = builders[name[0]](name[1]) if len(name) == 2 else getattr(cuda_backend, name)
        assert ".entry" in cuda.compile_ptx(kernel.py_func, signature, cc=(9, 0))[0]


def test_a_model_never_falls_back_to_the_cpu(files, monkeypatch):
    monkeypatch.setattr(device, "find_spec", lambda name: None)
    with pytest.raises(et.InputError, match="`cuda` extra, which is not installed"):
        cuda_models.build_model("host", *files, "cuda")
    with pytest.raises(et.InputError, match="Choose from cpu, cuda"):
        cuda_models.build_model("host", *files, "gpu")
