"""Files as collaborations publish them."""

import gzip
import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.stats import norm

import eos_tov as et
from eos_tov.likelihood.pqcd import compute_pqcd_likelihood, compute_pqcd_states
from eos_tov.observations import data_columns
from eos_tov.observations.mergers import compute_redshift

RNG = np.random.default_rng(0)
MASS = RNG.normal(1.4, 0.1, 600)
RADIUS, WEIGHT = 5 + 5 * MASS + RNG.normal(0, 0.5, 600), RNG.integers(1, 4, 600)
Q = RNG.uniform(0.7, 1, 600)
M1 = RNG.normal(1.186, 5e-4, 600) * (1 + Q) ** 0.2 / Q**0.6
GW = {
    "m1": M1,
    "m2": Q * M1,
    "lambda1": RNG.exponential(300, 600),
    "lambda2": RNG.exponential(600, 600),
}


@pytest.fixture
def read_source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(file, kind="samples", **options):
        cells = {"file": file, "kind": kind, **options}
        (tmp_path / "o.csv").write_text(f"{','.join(cells)}\n{','.join(cells.values())}\n")
        return et.load_observations(tmp_path / "o.csv")

    return load


def save_columns(name, *columns, header="", **options):
    np.savetxt(name, np.transpose(columns), header=header, comments="", **options)


def assert_same_star(a, b):
    assert a.rows[0][1:8] == pytest.approx(b.rows[0][1:8], rel=1e-9)
    np.testing.assert_allclose(
        *(next(iter(x.densities.values())).values for x in (a, b)), atol=1e-5
    )


def test_every_form_gives_one_density(read_source):
    save_columns("plain", MASS, RADIUS, WEIGHT)
    expected = read_source("plain", columns="mass radius weight")
    sentences = "# Column 1: Radius in kilometers\n# Column 2: Gravitational mass in solar masses\n"
    save_columns(
        "maryland.txt", RADIUS, MASS, WEIGHT, header=f"{sentences}# Column 3: Weight of it\n"
    )
    save_columns(
        "sheet.csv",
        WEIGHT,
        RADIUS,
        Q,
        MASS,
        header="Title\nWeights;R (km);logL;M [Msun]",
        delimiter=";",
    )
    save_columns("repeated.gz", *np.repeat([MASS, RADIUS], WEIGHT, axis=1)[:, ::-1], header="# M R")
    np.save("array.npy", np.c_[WEIGHT, -Q, MASS, RADIUS])
    np.save(
        "fields.npy",
        np.rec.fromarrays([RADIUS, MASS, np.log(WEIGHT)], names="radius,mass,log_weight"),
    )
    np.savez("keys.npz", radius=RADIUS, mass=MASS, weight=WEIGHT, metadata=np.array({}))
    with h5py.File("group.h5", "w") as file:
        file.update({"run/M": MASS, "run/R": RADIUS, "run/w": WEIGHT})
    for name in ("maryland.txt", "sheet.csv", "repeated.gz", "fields.npy", "keys.npz", "group.h5"):
        assert_same_star(read_source(name), expected)
    assert_same_star(read_source("array.npy", columns="weight - mass radius"), expected)
    assert expected.rows[0].correlation == pytest.approx(0.71, abs=0.06)


def test_the_first_rows_count_no_more_than_the_last(read_source):
    radius = np.sort(np.random.default_rng(1).normal(12, 1, 300_000))
    np.save("sorted.npy", np.c_[np.random.default_rng(2).normal(1.4, 0.1, len(radius)), radius])
    assert read_source("sorted.npy", columns="M R").rows[0][4:7] == pytest.approx(
        (12, 1, 1), abs=0.01
    )


def test_a_hard_edge_is_neither_smeared_nor_crossed(read_source):
    mass, radius = np.random.default_rng(3).normal([1.4, 15.5], [0.1, 1], (40_000, 2)).T
    save_columns("cut", mass[radius < 16], radius[radius < 16], header="M R")
    data = read_source("cut")
    (density,) = data.densities.values()
    masses, radii = density.axes
    across = density.values.sum(axis=0) * (masses[1] - masses[0])
    np.testing.assert_allclose(across[-60:], norm.pdf(radii[-60:], 15.5) / norm.cdf(0.5), rtol=0.08)
    assert radii[-1] <= 16 and "cut off at 16 km" in data.notes[0]


def test_every_form_of_a_merger(read_source):
    save_columns("source.dat", *GW.values(), header="mass_1_source mass_2_source lambda_1 lambda_2")
    expected = read_source("source.dat", "gw").mergers[0]
    # astropy's Planck15 puts z = 0.01 at 44.6 Mpc and z = 0.1 at 475.3.
    assert compute_redshift(np.array([44.6, 475.3])) == pytest.approx([0.01, 0.1], rel=2e-3)
    observed, distance = [1.01 * M1, 1.01 * Q * M1, GW["lambda1"], GW["lambda2"]], 44.6 + 1e-4 * Q
    names = "m1_detector_frame_Msun,m2_detector_frame_Msun,lambda1,lambda2,luminosity_distance_Mpc"
    with h5py.File("gwtc.hdf5", "w") as file:
        for name, scale in (
            ("lowSpin_posterior", 1),
            ("highSpin_posterior", 2),
            ("lowSpin_prior", 3),
        ):
            columns = [*observed[:2], scale * observed[2], scale * observed[3], distance]
            file[f"IMRPhenomPv2NRT_{name}"] = np.rec.fromarrays(columns, names=names)
    keys = "mass_1", "mass_2", "lambda_1", "lambda_2", "luminosity_distance"
    content = dict(zip(keys, map(list, [*observed, distance]), strict=True))
    with gzip.open("bilby.json.gz", "wt") as file:
        json.dump({"label": "x", "posterior": {"__dataframe__": True, "content": content}}, file)
    np.save("chirp.npy", np.c_[M1 * Q**0.6 / (1 + Q) ** 0.2, Q, GW["lambda1"], GW["lambda2"]])
    save_columns("detector.txt", *observed, header=names.rpartition(",")[0].replace(",", " "))
    for found in (
        read_source("gwtc.hdf5", "gw"),
        read_source("bilby.json.gz", "GW"),
        read_source("chirp.npy", "gw", columns="chirp_mass q lambda1 lambda2"),
        read_source("detector.txt", "gw", redshift="0.01"),
    ):
        assert found.mergers[0][1:7] == pytest.approx(expected[1:7], rel=1e-4)
    assert expected.density.high[0] == 1 and (expected.density.low[1:] == 0).all()
    high = read_source("gwtc.hdf5", "gw", table="IMRPhenomPv2NRT_highSpin_posterior").mergers[0]
    assert high.lambda_tilde == pytest.approx(2 * expected.lambda_tilde)
    with pytest.raises(et.InputError, match="detector frame"):
        read_source("detector.txt", "gw")


@pytest.mark.parametrize(
    ("columns", "header", "row", "cause"),
    [
        ((MASS, RADIUS), "", {}, "no header says"),
        ((MASS, RADIUS), "", {"columns": "radius mass"}, "in that order"),
        ((MASS, RADIUS, WEIGHT), "", {"columns": "mass radius"}, "3 columns, and 2 are named"),
        ((MASS, RADIUS), "", {"columns": "mass radios"}, "unknown column"),
        ((MASS, RADIUS, WEIGHT), "M R Likelihood", {}, "may or may not be the weights"),
        ((MASS, RADIUS, -WEIGHT), "M R w", {}, "negative"),
        ((MASS, RADIUS, Q.max() == Q), "M R w", {}, "effective samples"),
        ((MASS, 1e3 * RADIUS), "M R[ft]", {}, "not one of km"),
        ((MASS, 0 * MASS + 12), "M R", {}, "constant"),
        ((MASS, RADIUS, Q), "M R value", {"kind": "grid"}, "do not fill a grid"),
        ((MASS, RADIUS), "M R", {"kind": "chain"}, "needs a kind"),
        ((MASS, RADIUS), "M R", {"mass": "1.4", "mass_err": "0.1"}, "both a file and numbers"),
        ((M1, M1), "m1 m2", {"kind": "gw"}, "lambda1"),
    ],
)
def test_refusals(read_source, columns, header, row, cause):
    save_columns("s.txt", *columns, header=header)
    with pytest.raises(et.InputError, match=rf"o\.csv, row 2.*{cause}"):
        read_source("s.txt", **row)


def test_nothing_counts_twice(read_source, tmp_path):
    save_columns("s.txt", MASS, RADIUS, header="M R")
    for rows in (
        "PSR J0740+6620,s.txt,samples\nJ0740,,,2.08,0.07",
        "a,s.txt,samples\nb,./s.txt,samples",
    ):
        (tmp_path / "o.csv").write_text(f"name,file,kind,mass,mass_err\n{rows}\n")
        with pytest.raises(et.InputError, match="rows 2 and 3"):
            et.load_observations("o.csv")


@pytest.mark.parametrize("row", [(840, 7200), (1.4, 1135), (1.4, -999), (1.4, 60), (0, 0)])
def test_one_outlier_erases_no_measurement(read_source, row):
    save_columns("s", *np.c_[[MASS, RADIUS], row], header="M R")
    with pytest.raises(et.InputError, match="sample 601 is an outlier"):
        read_source("s")
    save_columns("s", *np.c_[[MASS, RADIUS, WEIGHT], (*row, 1e-30)], header="M R w")
    assert read_source("s").rows[0].radius == pytest.approx(12, abs=0.1)


def test_totals_and_thousands_separators_in_a_merger(read_source):
    columns = np.array(list(GW.values()))
    save_columns("g", *np.c_[columns, columns.sum(axis=1)], header=" ".join(GW))
    with pytest.raises(et.InputError, match="sample 601 is an outlier: mass"):
        read_source("g", "gw")
    rows = (f'{a},{b},"{c:,.0f}","{d:,.0f}"\n' for a, b, c, d in columns.T)
    Path("g").write_text("".join([",".join(GW) + "\n", *rows]))
    with pytest.raises(et.InputError, match="thousands separator"):
        read_source("g", "gw")


def test_weights_are_used_wherever_they_lie_or_else_refused(read_source):
    save_columns("plain", MASS, RADIUS, WEIGHT, header="M R wgt")
    np.savez("nested.npz", samples=np.c_[MASS, RADIUS], logwt=np.log(WEIGHT), logl=Q)
    with h5py.File("beside.h5", "w") as file:
        file["posterior/mass"], file["posterior/radius"], file["weights"] = MASS, RADIUS, WEIGHT
    posterior = {"mass": MASS.tolist(), "radius": RADIUS.tolist()}
    Path("b.json").write_text(json.dumps({"posterior": posterior, "weights": WEIGHT.tolist()}))
    expected = read_source("plain", columns="mass radius weight")
    for other in (
        read_source("plain"),
        read_source("nested.npz", columns="M R"),
        read_source("beside.h5"),
        read_source("b.json"),
    ):
        assert_same_star(other, expected)
    for heading in "weights_norm", "n", "importance":
        save_columns("odd", MASS, RADIUS, WEIGHT, header=f"M R {heading}")
        with pytest.raises(et.InputError, match="may hold weights"):
            read_source("odd")
    save_columns("g", *GW.values(), WEIGHT, header=" ".join([*GW, "prob"]))
    with pytest.raises(et.InputError, match="may or may not be the weights"):
        read_source("g", "gw")


def test_the_frame_of_a_merger_is_applied_once(read_source):
    source, factor = np.array([*GW.values(), 0 * Q + 450]), 1 + compute_redshift(450)
    detector = source * np.c_[[factor, factor, 1, 1, 1]]
    save_columns("source", *source, header="m1(source) m2(source) lambda1[-] lambda2 distance[Mpc]")
    save_columns("bare", *detector)
    save_columns(
        "named",
        *detector[:4],
        detector[4] / 1e3,
        header="m1_detector m2_detector lambda1 lambda2 distance[Gpc]",
    )
    stated = "mass1 mass2 lambda1 lambda2"
    for found in (
        read_source("source", "gw"),
        read_source("source", "gw", columns=f"{stated} distance"),
        read_source("bare", "gw", columns=f"{stated} distance"),
        read_source("bare", "gw", columns=f"{stated} -", redshift=str(factor - 1)),
    ):
        assert found.mergers[0].chirp_mass == pytest.approx(1.186, abs=1e-4)
    assert read_source("named", "gw").mergers[0].chirp_mass == pytest.approx(1.186, abs=1e-4)
    with pytest.raises(et.InputError, match="detector frame"):
        read_source("named", "gw", columns=f"{stated} -")


@pytest.mark.parametrize(
    "rows",
    [
        "J0740 IM,a,samples\nJ0740+6620,,,,2.08,0.07",
        ",J0740_Salmi.dat,samples\nPSR J0740+6620,,,,2.08,0.07",
        "GW170817 low spin,a,gw\ngw170817_high,b,gw",
        "one,a.h5,gw\ntwo,a.h5,gw,low",
    ],
)
def test_a_source_under_two_names(tmp_path, rows):
    (tmp_path / "o.csv").write_text(f"name,file,kind,table,mass,mass_err\n{rows}\n")
    with pytest.raises(et.InputError, match="rows 2 and 3: both are"):
        et.load_observations(tmp_path / "o.csv")


def test_one_of_several_analyses_goes_by_its_label(read_source):
    with h5py.File("summary.h5", "w") as file:
        for label, scale in ("C01:A", 1), ("C01:B", 1.1):
            columns = [x * scale for x in GW.values()]
            file[f"{label}/posterior_samples"] = np.rec.fromarrays(columns, names=list(GW))
            file[f"{label}/psds/H1"] = np.ones((9, 2))
    with pytest.raises(et.InputError, match="A/posterior_samples, C01:B/posterior_samples"):
        read_source("summary.h5", "gw")
    chosen = read_source("summary.h5", "gw", table="C01:B").mergers[0]
    assert chosen.chirp_mass == pytest.approx(1.1 * 1.186, abs=1e-3)


def test_limits_and_pickles(read_source, monkeypatch):
    np.save("objects.npy", np.array([{}] * 9))
    np.save("many.npy", np.c_[MASS, RADIUS])
    save_columns("many.txt", MASS, RADIUS, fmt="%.3f")
    monkeypatch.setattr(data_columns, "LIMITS", data_columns.LIMITS._replace(rows=500))
    for name, cause in (("objects.npy", "plain numbers"), ("many.npy", "500"), ("many.txt", "500")):
        with pytest.raises(et.InputError, match=cause):
            read_source(name, columns="M R")


@given(
    st.sampled_from(["txt", "npy", "npz", "h5", "json"]),
    st.integers(0, 3000),
    st.binary(max_size=8),
)
@example(suffix="npy", at=10, insert=b"")
def test_damage_never_crashes(tmp_path_factory, suffix, at, insert):
    path = tmp_path_factory.mktemp("damaged") / f"s.{suffix}"
    if suffix == "h5":
        with h5py.File(path, "w") as file:
            file.update(M=MASS, R=RADIUS)
    else:
        {
            "txt": lambda: save_columns(path, MASS, RADIUS, header="M R"),
            "npy": lambda: np.save(path, np.rec.fromarrays([MASS, RADIUS], names="M,R")),
            "npz": lambda: np.savez(path, M=MASS, R=RADIUS),
            "json": lambda: path.write_text(json.dumps({"M": list(MASS), "R": list(RADIUS)})),
        }[suffix]()
    path.write_bytes(path.read_bytes()[:at] + insert + path.read_bytes()[at + 4 :])
    path.with_name("o.csv").write_text(f"file,kind\n{path.name},samples\n")
    try:
        assert et.load_observations(path.with_name("o.csv")).rows[0].mass == pytest.approx(
            1.4, abs=0.05
        )
    except et.InputError as error:
        assert path.name in str(error)


def test_the_published_files(read_source, reference_data, reference_rows):
    directory = reference_data / "observations"
    riley = read_source(f"{directory}/posteriors/J0030_Riley2019_STPST_weighted.txt")
    layout = f"{directory}/posteriors/layouts/J0030_Riley2019_as"
    assert_same_star(read_source(f"{layout}_R_M_weight.txt"), riley)
    assert_same_star(read_source(f"{layout}_weight_M_R.dat", columns="weight mass radius"), riley)
    assert (riley.rows[0].mass, riley.rows[0].radius) == pytest.approx((1.341, 12.76), abs=1e-3)
    for row in reference_rows("observations/tables/mass_radius_computed.csv"):
        if name := row["thinned_file"]:
            stated = {"columns": "mass radius"} if name.endswith(".dat") else {}
            (star,) = read_source(
                f"{directory}/{name}", "grid" if "grid" in name else "samples", **stated
            ).rows
            assert star.mass == pytest.approx(float(row["M"]), abs=0.006)
            assert star.radius == pytest.approx(float(row["R"]), abs=0.06)
            assert star.correlation == pytest.approx(float(row["corr_MR"]), abs=0.04)
    merger = read_source(
        f"{directory}/posteriors/GW170817_GWTC1_lowspin_source_frame.dat", "gw"
    ).mergers[0]
    assert (merger.chirp_mass, merger.lambda_tilde) == pytest.approx((1.1869, 406), rel=0.015)


def test_the_published_bands(reference_data):
    for name, columns, expected in (
        ("Koehn2025.csv", None, [1.51, 2.56, 3.48, 8.19]),
        ("N3LO_Rutherford2024.txt", "n low high - -", [2.22, 3.04, 5.56, 9.46]),
        ("N2LO_Rutherford2024.txt", "n low high - -", [1.79, 3.46, 4.80, 11.86]),
    ):
        path = reference_data / f"observations/theory/chiral_eft_{name}"
        band = et.with_theory(et.Observations(()), chiral_eft=path, chiral_eft_columns=columns).band
        assert np.array(band[1:]).T[[0, -1]].ravel() == pytest.approx(expected, abs=0.02)


def test_the_qcd_condition():
    assert compute_pqcd_likelihood(0.8, [1000, 600, 300], [1100, 1000, 1000]) == pytest.approx(
        [0, 0.88, 1], 0.01
    )


def test_the_qcd_states(reference_rows):
    rows = reference_rows("observations/theory/pqcd_reference_mu2.6GeV.csv")
    expected = [[float(row[key]) for row in rows] for key in ("n_fm3", "P_MeV_fm3")]
    np.testing.assert_allclose(compute_pqcd_states(), expected, rtol=1e-5)
