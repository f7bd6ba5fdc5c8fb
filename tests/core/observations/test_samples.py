"""Sample, grid and band files that could be misread, and the outputs of the field's samplers."""

import json
import re
from pathlib import Path

import h5py
import numpy as np
import pytest

import eos_tov as et
from eos_tov.observations.mergers import compute_lambda_tilde, compute_redshift

RNG = np.random.default_rng(0)
MASS, RADIUS = RNG.normal([1.4, 12], [0.1, 0.7], (800, 2)).T
Q = RNG.uniform(0.7, 1, 800)
M1, CHIRP = 1.186 * (1 + Q) ** 0.2 / Q**0.6, np.full(800, 1.186)
LAMBDA1, LAMBDA2 = RNG.exponential([300, 600], (800, 2)).T
DISTANCE = RNG.normal(160, 20, 800)
SOURCE = {"m1_source": M1, "m2_source": Q * M1, "lambda1": LAMBDA1, "lambda2": LAMBDA2}


def write_columns(columns, name="data"):
    rows = (",".join(map(str, row)) for row in zip(*columns.values(), strict=True))
    Path(name).write_text("\n".join([",".join(columns), *rows]))


def read_source(kind="samples", **cells):
    cells |= {"file": "data", "kind": kind}
    Path("list").write_text(f"{';'.join(cells)}\n{';'.join(cells.values())}\n")
    return et.load_observations("list")


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def assert_merger():
    write_columns(SOURCE)
    expected = read_source("gw").mergers[0][1:7]
    return lambda **cells: np.testing.assert_allclose(
        read_source("gw", **cells).mergers[0][1:7], expected, rtol=1e-5, atol=1e-6
    )


@pytest.mark.parametrize("heading", ["n", "Column C", ""])
def test_both_remedies_for_a_column_that_may_hold_weights(heading):
    write_columns({"M": MASS, "R": RADIUS, heading: 1 + 9 * (RADIUS > 12)})
    with pytest.raises(et.InputError, match="may hold weights") as refusal:
        read_source()
    weighted, skipped = re.findall('columns "(.*?)"', str(refusal.value))
    assert read_source(columns=weighted).rows[0].radius > 12.3
    assert read_source(columns=skipped).rows[0].radius == pytest.approx(np.median(RADIUS))


def test_harmless_columns_and_counts():
    counts = RNG.integers(1, 4, 800)
    others = {
        "chain": np.arange(800) % 4,
        "logL": -(Q**2),
        "distance": DISTANCE,
        "ref": ["x"] * 800,
    }
    write_columns({"M": MASS, "R": RADIUS, "counts": counts, **others})
    assert read_source().rows[0].radius == pytest.approx(np.median(RADIUS.repeat(counts)), abs=0.01)


@pytest.mark.parametrize("heading", ["star", "which"])
def test_two_stars_are_not_pooled(heading):
    write_columns(
        {heading: np.repeat(["A", "B"], 400), "M": MASS + np.repeat([0, 0.6], 400), "R": RADIUS}
    )
    with pytest.raises(et.InputError, match="into groups: A, B"):
        read_source()


@pytest.mark.parametrize("columns", [{}, {"columns": "mass radius"}])
def test_a_row_of_units_is_used(columns):
    write_columns({"M": ["km", *MASS * 1.476625], "R": ["m", *RADIUS * 1e3]})
    (row,) = read_source(**columns).rows
    assert (row.mass, row.radius) == pytest.approx(np.median([MASS, RADIUS], axis=1))


@pytest.mark.parametrize(
    ("header", "row"),
    [("M R\n", "1.4O 12.1"), ("M R\n", "1.4"), ("", "1.4O 12.1"), ("", "about 12.1")],
)
def test_a_corrupt_first_row_is_refused(header, row):
    Path("data").write_text(
        f"{header}{row}\n" + "".join(f"{m} {r}\n" for m, r in zip(MASS, RADIUS, strict=True))
    )
    with pytest.raises(et.InputError, match=f"data: row {1 + bool(header)}"):
        read_source(columns="M R")


@pytest.mark.parametrize("shape", ["ellipse", "shuffled", "banana"])
def test_a_contour_is_refused(shape):
    angle = np.linspace(0, 2 * np.pi, 120)
    angle = RNG.permutation(angle) if shape == "shuffled" else angle
    bend = (shape == "banana") * 3 * np.sin(angle) ** 2
    write_columns({"M": 1.4 + 0.2 * np.sin(angle), "R": 12 + np.cos(angle + 0.4) + bend})
    with pytest.raises(et.InputError, match="contour"):
        read_source()


@pytest.mark.parametrize("count", [3000, 30_000, 600_000])
def test_gaussian_samples_are_not_cut_off(count):
    with Path("data").open("wb") as file:
        np.save(file, RNG.normal([1.4, 12], [0.1, 0.7], (count, 2)))
    assert "cut off" not in read_source(columns="M R").notes[0]


@pytest.mark.parametrize("tail", ["power law", "pile"])
def test_samples_against_a_prior_edge_are_no_outliers(tail):
    radius = 16 - np.minimum(0.01 * RNG.pareto(1.5, 5000), 6)
    if tail == "pile":
        radius = np.append(RNG.normal(11, 0.1, 4970), 16 - RNG.exponential(0.05, 30))
    write_columns({"M": RNG.normal(1.4, 0.1, 5000), "R": radius})
    assert read_source().rows[0].radius == pytest.approx(np.median(radius), abs=0.01)


def test_an_o2scl_grid():
    radius, mass = np.linspace(8, 16, 41), np.linspace(0.8, 2.2, 41)
    values = np.exp(-0.5 * ((radius[:, None] - 11.8) / 0.9) ** 2 - 0.5 * ((mass - 1.5) / 0.15) ** 2)
    with h5py.File("data", "w") as file:
        file.update({"post/xval": radius, "post/yval": mass, "post/data/like": values})
    assert read_source("grid").rows[0][1:7] == pytest.approx(
        (1.5, 0.15, 0.15, 11.8, 0.9, 0.9), rel=0.02
    )


def test_lalinference(assert_merger):
    factor, eta, asymmetry = 1 + compute_redshift(DISTANCE), Q / (1 + Q) ** 2, (1 - Q) / (1 + Q)
    delta = asymmetry * (1319 - 13272 * eta + 8944 * eta**2) * (LAMBDA1 + LAMBDA2)
    delta += (1319 - 15910 * eta + 32850 * eta**2 + 3380 * eta**3) * (LAMBDA1 - LAMBDA2)
    write_columns(
        {"mc": CHIRP * factor, "q": Q, "logdistance": np.log(DISTANCE), "logl": Q, "logw": -30 * Q}
        | {"lambdat": compute_lambda_tilde(Q, LAMBDA1, LAMBDA2), "dlambdat": delta / 2638}
    )
    assert_merger()


def test_an_inverse_mass_ratio_and_a_rounded_lambda(assert_merger):
    rounded = np.where(LAMBDA1.min() == LAMBDA1, -2e-13, LAMBDA1)
    write_columns({"mchirp": CHIRP, "q": 1 / Q, "lambda1": rounded, "lambda2": LAMBDA2})
    assert_merger()


def test_a_marginalized_distance_needs_a_redshift(assert_merger):
    masses = {"mass_1": 1.01 * M1, "mass_2": 1.01 * Q * M1, "luminosity_distance": 0 * Q + 400}
    write_columns(masses | {"lambda_1": LAMBDA1, "lambda_2": LAMBDA2})
    with pytest.raises(et.InputError, match="marginalization"):
        read_source("gw")
    assert_merger(redshift="0.01")


@pytest.mark.parametrize("kind", ["json", "hdf5"])
def test_pesummary(assert_merger, kind):
    samples = np.transpose(list(SOURCE.values()))
    tables = {"highspin": samples * [1, 1, 2, 2], "lowspin_prior": samples}
    if kind == "json":
        content = {
            label: {
                "posterior_samples": {"parameter_names": list(SOURCE), "samples": table.tolist()},
                "priors": {"samples": {"mass_1": [1, 2], "mass_2": [1, 2]}},
            }
            for label, table in tables.items()
        }
        Path("data").write_text(json.dumps(content | {"version": {"pesummary": ["1.0"]}}))
    else:
        with h5py.File("data", "w") as file:
            for label, table in tables.items():
                file[f"{label}/posterior_samples"] = np.rec.fromarrays(table.T, names=list(SOURCE))
                file[f"{label}/priors/samples/mass_1"] = file[f"{label}/priors/samples/q"] = Q
    assert_merger()
    assert_merger(table="lowspin_prior")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"Radius1_km": RADIUS, "Radius2_km": RADIUS}, "already assume an EoS"),
        ({"lambda1": 0 * Q}, "black hole is not supported"),
        ({"m1_source": 3 * M1}, "black hole is not supported"),
        ({"logw": -Q}, "prior volume"),
        ({"lambda1": LAMBDA1 - 50}, "negative"),
    ],
)
def test_merger_refusals(changes, cause):
    write_columns(SOURCE | changes)
    with pytest.raises(et.InputError, match=cause):
        read_source("gw")


def test_bands():
    def read_band():
        return et.with_theory(et.Observations(()), chiral_eft="data").band

    density = np.linspace(0.08, 0.32, 25)
    low, high = np.outer([2, 3], (density / 0.16) ** 2.5)
    unit = "1e33 dyn/cm^2"
    write_columns(
        {
            "n": ["fm^-3", *density],
            "P_low": [unit, *low * 1.60218],
            "P_high": [unit, *high * 1.60218],
        }
    )
    assert np.array(read_band())[:, 0] == pytest.approx([0.16, 2, 3], rel=1e-5)
    for offset in (0, 0.001):
        write_columns(
            {
                "n": [*density, *density + offset],
                "low": [*low, *0.7 * low],
                "high": [*high, *1.3 * high],
            }
        )
        with pytest.raises(et.InputError, match="two levels"):
            read_band()
