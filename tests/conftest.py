import csv
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from reference import BARYON_MEV, MEV_FM3, MSUN_KM, SLY

import eos_tov as et

# For the test workers. BLAS threads spin while they wait, which starves the other worker.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def reference_data():
    directory = os.environ.get("EOS_TOV_REFERENCE_DATA")
    if not directory or not Path(directory).is_dir():
        pytest.skip("EOS_TOV_REFERENCE_DATA does not name the reference data")
    return Path(directory)


@pytest.fixture(scope="session")
def reference_rows(reference_data):
    return lambda name: list(csv.DictReader((reference_data / name).read_text().splitlines()))


@pytest.fixture(scope="session")
def example():
    return Path(__file__).parents[1] / "examples" / "obs.csv"


@pytest.fixture(scope="session")
def sly():
    return et.four_parameter_polytrope(*SLY)


class P2:
    """P = 100 rho^2 in G = c = Msun = 1."""

    pressure_unit = 1 / (MSUN_KM**2 * MEV_FM3)
    density_unit = pressure_unit / BARYON_MEV

    @property
    def eos(self):
        return et.piecewise_polytrope(
            2.0, pressure=100e-6 * self.pressure_unit, density=1e-3 * self.density_unit
        )


@pytest.fixture(scope="session")
def p2():
    return P2()


@pytest.fixture(scope="session")
def example_fit(example):
    return et.fit(example, members=200, steps=400)


@pytest.fixture(scope="session")
def messengers(tmp_path_factory):
    """A made-up file of every kind of source, and the options for theory."""
    directory, rng = tmp_path_factory.mktemp("messengers"), np.random.default_rng(0)
    mass, q = rng.normal(1.4, 0.12, 3000), rng.uniform(0.75, 1, 3000)
    np.save(directory / "star.npy", np.c_[mass, 3.5 + 6 * mass + rng.gamma(3, 0.25, 3000)])
    np.save(directory / "gw.npy", np.c_[1.186 + 0 * q, q, rng.exponential([400, 600], (3000, 2))])
    (directory / "band.csv").write_text("n_fm3,P_low,P_high\n0.1,0.6,0.9\n0.16,2,3\n0.24,5,9\n")
    (directory / "all.csv").write_text(
        "name,file,kind,columns,mass,mass_err\nstar,star.npy,samples,mass radius\n"
        "merger,gw.npy,gw,chirp_mass q lambda1 lambda2\nheavy,,,,2.08,0.07\n"
    )
    return directory / "all.csv", {"chiral_eft": directory / "band.csv", "pqcd": True}
