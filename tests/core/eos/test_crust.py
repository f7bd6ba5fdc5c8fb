import numpy as np
import pytest
from reference import Layer, polytrope_layer, reference_star

import eos_tov as et
from eos_tov.eos.crust import CRUSTS, build_crust_table
from eos_tov.eos.spec import SegmentSpec, SegmentType, build_spec, integrate_spec

MEV_FM3_IN_CGS = 1.602176634e33
C2 = 2.99792458e10**2
FILES = {"SLy": "sly.dat", "PS": "ps.dat", "DD2": "DD2_25-Sept-2017.rns"}


def read_table(path):
    if path.suffix == ".rns":
        energy, pressure, _, number = np.loadtxt(path, skiprows=2).T
        table = np.array([number / 1e39, pressure / MEV_FM3_IN_CGS, energy * C2 / MEV_FM3_IN_CGS])
    else:
        table = (np.loadtxt(path) / [1.66e15, MEV_FM3_IN_CGS / C2, MEV_FM3_IN_CGS / C2]).T
    return table[:, table[1] >= np.maximum.accumulate(table[1])]


def build_power_law_layer(bottom, p0, e0, slope):
    return Layer(bottom, lambda p: (e0 * (p / p0) ** slope, slope * e0 * (p / p0) ** slope / p))


@pytest.mark.parametrize("name", CRUSTS)
@pytest.mark.parametrize(
    ("saturation", "gamma"), [(2e14 / 1.66e15, 3.2), (0.16, 2.6), (0.14, 2.8), (0.18, 3.0)]
)
def test_fitted_crust_reproduces_the_radius_of_its_table(reference_data, name, saturation, gamma):
    n, p, e = read_table(reference_data / "eos/tables/paper" / FILES[name])
    p0, e0 = (np.exp(np.interp(np.log(saturation), np.log(n), np.log(x))) for x in (p, e))
    p, e = np.append(p[n < saturation], p0), np.append(e[n < saturation], e0)
    slopes = np.diff(np.log(e)) / np.diff(np.log(p))
    layers = [
        build_power_law_layer(p[i] * (i > 0), p[i], e[i], min(slopes[i], 0.9 + 99 * i))
        for i in range(len(slopes))
    ]
    layers.append(polytrope_layer(p0, saturation, p0, e0, gamma))

    core = [SegmentSpec(SegmentType.POLYTROPE, 2.0, gamma)]
    eos = integrate_spec(build_spec(build_crust_table(CRUSTS[name], saturation), core), single=True)
    family = et.solve_family(eos)
    mass, radius, _ = reference_star(layers, eos.pressure(family.at_mass(1.4).central_density))
    assert mass == pytest.approx(1.4, abs=0.01)
    assert family.at_mass(mass).radius == pytest.approx(radius, abs=0.010)


@pytest.mark.parametrize(
    ("name", "published", "pressure"),
    [("SLy", 61.3, 1.03), ("PS", 94.5, 3.43), ("DD2", 72.8, 1.38)],
)
def test_paper_prior_keeps_the_published_fraction(tmp_path, name, published, pressure):
    counts = et.build_dataset(tmp_path / "d.h5", 20_000, prior="paper", crust=name.lower())
    assert 100 * counts.kept / 20_000 == pytest.approx(published, abs=3)
    assert et.load_dataset(tmp_path / "d.h5").pressure[:, 0] == pytest.approx(pressure, abs=0.01)


@pytest.mark.parametrize("name", CRUSTS)
def test_crusts_are_causal(name):
    assert et.EquationOfState(build_crust_table(CRUSTS[name], 0.18)).causal_limit == np.inf
