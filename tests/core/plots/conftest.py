from pathlib import Path

import pytest

import eos_tov as et

STORED = Path(__file__).parents[2] / "stored"


@pytest.fixture(scope="session")
def posterior():
    return et.load_result(STORED / "result-2-posterior.h5")


@pytest.fixture(scope="session")
def prior():
    return et.fit(et.Observations([]), method="posterior", prior_only=True, members=200)
