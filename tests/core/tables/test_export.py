import numpy as np
import pytest

import eos_tov as et
from eos_tov.bench.peers import LAL, lal

ENERGY = np.geomspace(240, 4000, 50)
MODELS = {
    "hadrons": lambda: et.load_eos("APR4"),
    "twins": lambda: et.sound_speed_eos([0.16, 0.45, 0.75, 2], [0.35, 0, 1], pressure=3),
    "quarks": lambda: et.tabulated_eos(ENERGY, (ENERGY - 240) / 3),
}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("name", ["eos.dat", "eos.csv"])
def test_an_exported_table_round_trips(tmp_path, model, name):
    et.save_eos(eos := MODELS[model](), tmp_path / name)
    before, after = et.solve_family(eos), et.solve_family(et.load_eos(tmp_path / name))
    assert after.max_mass == pytest.approx(before.max_mass, rel=2e-4)
    assert after.at_mass(1.4, twin=0)[2:4] == pytest.approx(before.at_mass(1.4, twin=0)[2:4], 1e-4)
    with pytest.raises(et.InputError, match="force=True"):
        et.save_eos(eos, tmp_path / name)


@pytest.mark.skipif(not LAL.is_installed, reason="needs the peers extra")
@pytest.mark.parametrize("model", MODELS)
def test_lalsimulation_reads_it_back(tmp_path, model):
    et.save_eos(eos := MODELS[model](), tmp_path / "eos.dat")
    stars = et.solve_family(eos).solve_branch_stars(8)
    stars = stars.select(stars.mass > 0.7)
    theirs = lal.lal_stars(
        [lal.lal_table(tmp_path / "eos.dat")], eos.pressure(stars[0])[None], 1e-7
    )
    np.testing.assert_allclose(theirs[:2, 0], stars[1:3], rtol=2e-4)
    np.testing.assert_allclose(theirs[2, 0], stars[3], rtol=2e-3)
