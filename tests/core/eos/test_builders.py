"""What the builders of the named priors have in common."""

from functools import partial

import numpy as np
import pytest

import eos_tov as et

WEIGHTS = np.random.default_rng(0).normal(size=46)


def build_hybrid(**parameters):
    defaults = {"transition_density": 0.4, "energy_jump": 0.5}
    return et.build_hybrid_eos(et.load_eos("DD2"), **defaults | parameters)


build_spectral = partial(et.build_spectral_eos, g0=1, g1=0, g2=0, g3=0)
build_quark = partial(et.build_quark_eos, bag_constant=60)
build_neural = partial(et.build_neural_eos, weights=WEIGHTS, saturation_pressure=3)


@pytest.mark.parametrize(
    ("build", "name", "valid", "invalid", "cause"),
    [
        (build_spectral, "g1", 0.1, np.nan, "`g1` must be finite"),
        (build_spectral, "g3", 0.0, -1.0, "overflows"),
        (et.build_metamodel_eos, "k_sym", -50, -2000, "symmetry energy is negative"),
        (et.build_metamodel_eos, "l_sym", 50, 5, "pressure must rise"),
        (et.build_metamodel_eos, "q_sat", 0, 50_000, "cs below c"),
        (et.build_metamodel_eos, "break_density", 0.2, 0.1, "`break_density` must lie"),
        (et.build_metamodel_eos, "node_density", [0.5], [0.3], "must ascend"),
        (et.build_metamodel_eos, "node_sound_speed_squared", [0, 1], [0, 1.1], "from 0 to 1"),
        (build_hybrid, "transition_density", 0.3, 50, "up to its end"),
        (build_hybrid, "transition_density", 0.3, np.nan, "must be finite"),
        (build_hybrid, "energy_jump", 0.3, -0.1, "`energy_jump` must lie"),
        (build_hybrid, "core_sound_speed_squared", 1, 0, "positive"),
        (build_quark, "bag_constant", 80, -60, "positive"),
        (build_quark, "sound_speed_squared", 1, 1.01, "from 0 to 1"),
        (build_quark, "energy_per_baryon", 850, 939, "930.4"),
        (build_neural, "weights", WEIGHTS, WEIGHTS + np.inf, "`weights` must be finite"),
        (build_neural, "saturation_pressure", 2, 0.1, "exceed the crust"),
    ],
)
def test_an_invalid_value_raises_alone_and_invalidates_a_member(build, name, valid, invalid, cause):
    with pytest.raises(et.InputError, match=cause):
        build(**{name: invalid})
    batch, single = build(**{name: [invalid, valid]}), build(**{name: valid})
    assert batch.is_valid.tolist() == [False, True] and not single.is_batch
    np.testing.assert_allclose(batch[1].segments, single.segments, rtol=1e-9)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (partial(build_spectral, g0=[1, 1], g1=[0, 0, 0]), "one length"),
        (partial(et.build_metamodel_eos, node_density=[0.5, 0.6]), "need 3"),
        (partial(et.build_hybrid_eos, "DD2", 0.4, 0.5), "not an EoS"),
        (partial(build_neural, width=6), "need 61"),
        (partial(et.compute_metamodel_energy, 0.16, 2), "`asymmetry`"),
        (partial(et.compute_metamodel_energy, 0.16, 0, j=30), "unknown parameter"),
    ],
)
def test_malformed_arguments_are_refused(call, cause):
    with pytest.raises(et.InputError, match=cause):
        call()
