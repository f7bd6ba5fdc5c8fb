"""Default settings. The command line reads them without importing anything heavy."""

from typing import NamedTuple

BATCH_RTOL = 1e-4
TIGHT_RTOL = 1e-9

GRID_POINTS = 32
GRID_TOP = 12.0  # in saturation densities

MIN_MASS = 0.5  # Msun: the lightest star that a source may be
MASS_PRIOR = "flat"
INTERVAL = 95.0  # percent, of the credible intervals
SATURATION_PRESSURE = (1.5, 8.0)  # MeV/fm^3, log-uniform
CHIRAL_EFT_TO = 1.5  # in saturation densities


class MethodDefaults(NamedTuple):
    members: int
    steps: int  # of a descent, or the most MCMC steps of the sampler
    closure_members: int
    # Mocks fitted together in a closure test: enough to repay a compilation, and little to lose.
    closure_batch: int


METHODS = {
    "network": MethodDefaults(2400, 400, 240, 25),
    "paper": MethodDefaults(500, 7100, 100, 5),
    "posterior": MethodDefaults(2400, 3000, 240, 4),
}

MOCK_STARS, MOCK_NOISE = 11, 0.05
MOCK_MASSES = ("uniform", "clustered", "bimodal")
CLOSURE_MOCKS = 200
BENCH_EOS = 2000

EPOCHS = 20

PAPER_ARCHITECTURES = ("fcn", "cnn", "lstm", "wavenet")
PAPER_GRID_POINTS = (32, 128)
