"""Reading, validating and saving rows with Lambda, a moment of inertia, a prior or a bound."""

import numpy as np
import pytest

import eos_tov as et

BOUND, COMPACTNESS = "max_mass_upper_bound", "flat-in-compactness"


@pytest.fixture
def load_text(tmp_path):
    def load(text):
        (tmp_path / "obs.csv").write_text(text, encoding="utf-8")
        return et.load_observations(tmp_path / "obs.csv")

    return load


def test_new_columns_survive_saving(load_text, tmp_path):
    data = load_text(
        "name,mass,mass_err,radius,radius_err,lambda,lambda_err_minus,lambda_err_plus,"
        "moment_of_inertia,moment_of_inertia_err,kind,prior\n"
        "A,1.4,0.01,,,190,70,240\nB,1.338,0.001,,,,,,68,7\n"
        "C,1.5,0.2,12,1,,,,,,,Flat in compactness\n"
        f"GW170817 remnant,2.3,0.1,,,,,,,,upper limit\nGW170817 ejecta,2.4,,,,,,,,,{BOUND}\n"
    )
    assert data.rows[0].get_measurements()["tidal_deformability"] == (190, 70, 240)
    assert data.rows[1].get_measurements()["moment_of_inertia"] == (68, 7, 7)
    assert data.rows[2].prior == COMPACTNESS
    assert [(x.kind, x.mass, x.mass_err_plus) for x in data.rows[3:]] == [
        (BOUND, 2.3, 0.1),
        (BOUND, 2.4, 0),
    ]
    data.save(tmp_path / "saved.csv")
    assert et.load_observations(tmp_path / "saved.csv").rows == data.rows


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("moment_of_inertia (1e45 g cm^2),moment_of_inertia_err", "1.3,0.13"),
        ("Moment of inertia [10^38 kg m^2]", "1.3 ± 0.13"),
        ("inertia [g cm2],sigma", "1.3e45,1.3e44"),
        ("moment_of_inertia (Msun km^2),moment_of_inertia_err (90%)", "65.38,10.754"),
    ],
)
def test_moment_of_inertia_units(load_text, headings, cells):
    (row,) = load_text(f"mass,mass_err,{headings}\n1.338,0.001,{cells}\n").rows
    expected = 1.3e45 / 1.98841e33 / 1e10
    assert row.get_measurements()["moment_of_inertia"] == pytest.approx(
        (expected, expected / 10, expected / 10), rel=1e-3
    )


@pytest.mark.parametrize(
    ("headings", "cells", "message"),
    [
        ("lambda", "A,1.4,0.1,300", "lambda needs either lambda_err"),
        ("lambda_err", "A,1.4,0.1,300", "lambda is missing"),
        ("lambda,lambda_err", 'A,1.1,0.1,"1,200",300', "may mark thousands"),
        ("lambda,lambda_err", "A,1.4,0.1,<800,", "is a limit"),
        ("lambda_tilde,lambda_tilde_err", "A,1.4,0.1,300,100", "lambda"),
        ("moment_of_inertia,moment_of_inertia_err", "A,1.34,0.1,1.3,0.1", "1e45 g cm"),
        ("moment_of_inertia,moment_of_inertia_err", "A,1.34,0.1,11.1,1", "Msun km"),
        ("I (1e45 g cm^2)", "A,1.34,0.1,1.3", "moment_of_inertia"),
        ("kind", "PSR J1756-2251,1.95,0.1,upper limit", "one star's mass"),
        ("kind", "companion,1.4,0.1,upper limit", "one star's mass"),
        ("kind", "A,2.2,0.1,lower limit", "not supported"),
        ("radius,radius_err,kind", f"A,2.2,0.1,12,1,{BOUND}", "only a mass"),
        ("prior", f"A,1.4,0.1,{COMPACTNESS}", "with a radius"),
        ("radius,radius_err,prior", "A,1.4,0.1,12,1,Jeffreys", "can be divided out"),
    ],
)
def test_bad_rows_are_refused(load_text, headings, cells, message):
    with pytest.raises(et.InputError, match=message):
        load_text(f"name,mass,mass_err,{headings}\n{cells}\n")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"tidal_deformability": 300}, "lambda_err is missing"),
        ({"tidal_deformability": np.nan, "tidal_deformability_err": 1}, "lambda is nan"),
        ({"moment_of_inertia": 1.3, "moment_of_inertia_err": 0.1}, "1e45 g cm"),
        ({"moment_of_inertia_err": 5}, "moment_of_inertia is missing"),
        ({"kind": "upper"}, "its kind"),
        ({"kind": BOUND, "mass_err": (0, 0.1)}, "must be positive"),
        ({"radius": 12, "radius_err": 1, "prior": "compactness"}, "its prior"),
    ],
)
def test_python_rows_are_validated(fields, message):
    row = et.Observation.from_errors("A", **{"mass": 1.4, "mass_err": 0.1, **fields})
    with pytest.raises(et.InputError, match=message):
        et.Observations([row])


@pytest.mark.parametrize("kind", ["samples", "grid"])
def test_compactness_prior_is_divided_out(load_text, tmp_path, kind):
    """A Gaussian likelihood, analysed under a prior that is uniform in mass and compactness."""

    def compute_likelihood(mass, radius):
        return np.exp(-0.5 * ((mass - 1.4) / 0.2) ** 2 - 0.5 * ((radius - 12) / 1.5) ** 2)

    if kind == "samples":
        rng = np.random.default_rng(0)
        mass, compactness = rng.uniform([0.5, 0.02], [2.3, 0.35], (400_000, 2)).T
        kept = rng.random(len(mass)) < compute_likelihood(mass, mass / compactness)
        table, header = np.c_[mass, mass / compactness][kept], "mass,radius"
    else:
        mass, radius = (x.ravel() for x in np.mgrid[0.5:2.3:61j, 5:19:71j])
        posterior = compute_likelihood(mass, radius) * mass / radius**2
        table, header = np.c_[mass, radius, posterior], "mass,radius,likelihood"
    np.savetxt(tmp_path / "star.csv", table, delimiter=",", header=header, comments="")
    means = {}
    for prior in ("", COMPACTNESS):
        data = load_text(f"name,file,kind,prior\nA,star.csv,{kind},{prior}\n")
        points, weights = data.densities["A"].as_samples()
        means[prior] = points @ weights
    assert means[COMPACTNESS] == pytest.approx([1.4, 12], rel=0.003)
    assert means[""][1] < 11.7 and COMPACTNESS in data.notes[0]
