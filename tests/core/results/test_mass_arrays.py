import numpy as np
import pytest

import eos_tov as et


@pytest.fixture(scope="module")
def hybrids():
    """Twin stars, an invalid member, and one connected branch."""
    return et.build_hybrid_eos(
        et.load_eos("DD2"), transition_density=0.33, energy_jump=[0.9, -1, 0.1]
    )


@pytest.mark.parametrize("twin", [None, 0, 1])
def test_an_array_of_masses_matches_one_mass_at_a_time(hybrids, twin):
    families = [et.solve_family(hybrids[i], rtol=1e-6) for i in (0, 2)]
    masses = np.array([0.8, families[0].branches.heaviest.mass[0] - 1e-3, 1.7, 5, np.nan])
    assert families[0].count_at_mass(masses).tolist() == [1, 2, 1, 0, 0]
    batch = et.solve_family(hybrids, rtol=1e-6).at_mass([masses], twin=twin)
    assert (batch.status[1] == et.Status.INVALID_EOS).all()
    for family, row in zip(families, (0, 2), strict=True):
        stars = family.at_mass(masses, twin=twin)
        np.testing.assert_allclose(batch.radius[row], stars.radius, rtol=1e-4)
        for mass, radius, status in zip(masses, stars.radius, stars.status, strict=True):
            if status == et.Status.OK:
                assert radius == pytest.approx(family.at_mass(mass, twin=twin).radius, rel=1e-5)
            else:
                with pytest.raises(et.NoSuchStarError):
                    family.at_mass(mass, twin=twin)
    assert (batch.status[0, 1] == et.Status.TWIN_STARS) == (twin is None)


def test_shapes(hybrids):
    assert et.solve_family(hybrids[2]).at_mass([[1.0, 1.1]] * 3).radius.shape == (3, 2)
    assert et.solve_family(hybrids[2]).at_mass([]).radius.shape == (0,)
    family = et.solve_family(hybrids, rtol=1e-5)
    np.testing.assert_allclose(family.at_mass([0.7, 0.8, 0.9]).mass, [0.7, np.nan, 0.9], 1e-4)
    with pytest.raises(et.InputError, match=r"\(1, n\)"):
        family.at_mass([1.0, 1.1])
