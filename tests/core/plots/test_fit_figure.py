import io
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from matplotlib.legend import Legend
from PIL import Image

import eos_tov as et
from eos_tov.observations.mergers import Merger
from eos_tov.observations.theory import PressureBand
from eos_tov.plots.sources import draw_sources

STORED = Path(__file__).parents[2] / "stored"


def list_legend_labels(figure):
    return [text.get_text() for legend in figure.findobj(Legend) for text in legend.get_texts()]


def get_panel(figure, name):
    return next(axes for axes in figure.axes if axes.get_label() == name)


def has_point(axes, x, y, rel=1e-6):
    points = np.concatenate([line.get_xydata() for line in axes.lines])
    return np.isclose(points, (x, y), rtol=rel, atol=0).all(axis=1).any()


def replace_data(result, **changes):
    """The summary, which needs each source's samples, stays that of the original data."""
    replaced = replace(result, observations=result.observations.replace_unchecked(**changes))
    vars(replaced)["_summary"] = result.summary()
    return replaced


def build_merger(name, chirp_mass, lambda_tilde):
    values = {"name": name, "chirp_mass": chirp_mass, "chirp_mass_err": 0.001, "mass_ratio": 0.9}
    errors = {"lambda_tilde_err_minus": 100, "lambda_tilde_err_plus": 150}
    return Merger(**values, **errors, lambda_tilde=lambda_tilde, density=None)


def assert_fits_on_page(figure):
    figure.savefig(io.BytesIO(), format="raw", dpi=figure.dpi)
    box, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
    assert box.x0 >= 0 and box.y0 >= 0 and box.x1 <= width and box.y1 <= height


def test_every_kind_of_datum_is_drawn_and_named(posterior):
    star = et.Observation.from_errors
    rows = [
        star("tidal", mass=1.5, mass_err=0.1, tidal_deformability=200, tidal_deformability_err=50),
        star("spin", mass=1.338, mass_err=0.01, moment_of_inertia=70, moment_of_inertia_err=(5, 9)),
        star("remnant", mass=2.9, mass_err=0.1, kind="max_mass_upper_bound"),
    ]
    result = replace_data(
        posterior,
        rows=rows,
        mergers=[build_merger("GW", 1.2, 400), build_merger("noisy", 1.4, -30)],
        band=PressureBand(np.array([0.16, 0.24]), np.array([2.0, 5]), np.array([3.0, 9])),
        pqcd=True,
        symmetry_energy=[et.SymmetryEnergy("skin", 32, 1, 54, 8)],
    )
    figure = et.plot_fits([result])
    labels = " | ".join(list_legend_labels(figure))
    for name in "tidal", "spin", "remnant", "GW", "below the axis", "chiral EFT", "pQCD", "skin":
        assert name in labels
    tidal, pressure = get_panel(figure, "tidal"), get_panel(figure, "pressure")
    # Two stars of 1.3784 Msun have the chirp mass 1.2.
    assert has_point(tidal, 1.5, 250) and has_point(tidal, 1.3784, 550, rel=1e-4)
    assert has_point(get_panel(figure, "inertia"), 1.338, 65)
    assert get_panel(figure, "mass-radius").get_ylim()[1] > 3
    assert [1.5, 9] in pressure.collections[-1].get_paths()[0].vertices.tolist()
    assert pressure.get_xlim()[1] > 40  # pQCD holds from about 40 n_sat
    assert_fits_on_page(figure)


def test_the_number_of_artists_does_not_grow_with_a_catalog(posterior):
    def count_lines(count):
        mass = np.linspace(1, 2, count)
        rows = [et.Observation(f"s{x}", x, 0.1, 0.1, 12, 1, 1) for x in mass]
        mergers = [build_merger(f"m{x}", x, 500 - 300 * x) for x in mass]
        figure = et.plot_fit(replace_data(posterior, rows=rows, mergers=mergers))
        assert {f"{count} stars", f"{count} mergers"} <= set(list_legend_labels(figure))
        assert has_point(get_panel(figure, "mergers"), 2, -100)
        assert get_panel(figure, "mergers").get_ylim()[0] < -200
        return sum(len(axes.lines) for axes in figure.axes)

    assert count_lines(20) == count_lines(500)


def test_a_region_holds_68_percent_of_its_gaussian(posterior):
    from matplotlib.figure import Figure
    from matplotlib.path import Path as Outline

    row, axes = et.Observation("a", 1.4, 0.1, 0.1, 12, 1, 1, 0.7), Figure().subplots()
    draw_sources({"mass-radius": axes}, [et.Observations([row])], has_colors=True)
    covariance = [[1, 0.07], [0.07, 0.01]]
    points = np.random.default_rng(0).multivariate_normal([12, 1.4], covariance, 20_000)
    inside = Outline(axes.lines[0].get_xydata()[1:-1]).contains_points(points)
    assert inside.mean() == pytest.approx(0.683, abs=0.01)


def test_the_level_of_the_bands(posterior):
    at_90 = replace(posterior, settings=replace(posterior.settings, interval=90.0))
    for figure in et.plot_fit(at_90), et.plot_fit(posterior, interval=0.9):
        assert "posterior (90%)" in list_legend_labels(figure)
        edge = np.quantile(posterior.members.radius[:, 0], 0.95)
        assert has_point(get_panel(figure, "mass-radius"), edge, posterior.mass[0])
    with pytest.raises(et.InputError, match=r"90% and 95%.*`interval`"):
        et.plot_fits([posterior, at_90])


def test_a_prior_lies_behind_and_a_truth_has_its_stars(posterior, prior, sly):
    figure = et.plot_fits([posterior, prior], truth="SLy", eos={"$mine": sly})
    assert {"polytrope posterior (68%)", "smooth prior (95%)", "truth: SLy", "$mine"} <= set(
        list_legend_labels(figure)
    )
    stars, anomaly = get_panel(figure, "mass-radius"), get_panel(figure, "trace-anomaly")
    assert stars.collections[-1].get_zorder() < stars.collections[0].get_zorder()
    radius, mass = next(x for x in stars.lines if x.get_color() == "black").get_xydata()[1:-2].T
    assert np.interp(1.4, mass, radius) == pytest.approx(11.72, abs=0.03)  # Douchin and Haensel
    pressure, energy, _ = sly.matter(0.16)
    assert has_point(anomaly, 1, 1 / 3 - pressure / energy)
    assert_fits_on_page(figure)


@pytest.mark.parametrize("name", ["mass-radius", "pressure-energy", "symmetry-energy"])
def test_a_single_panel_fits_a_column(posterior, name):
    figure = et.plot_fits([posterior], ["W" * 100], panels=name)
    assert figure.get_figwidth() == 3.4 and len(figure.axes) == 1
    assert_fits_on_page(figure)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"panels": "mass"}, "unknown panel 'mass'"),
        ({"panels": []}, "is empty"),
        ({"eos": ["SLy"] * 6}, "at most 5"),
        ({"truth": 3}, "not an EoS"),
        ({"interval": 200}, "`interval`"),
    ],
)
def test_bad_options_are_refused(posterior, options, message):
    with pytest.raises(et.InputError, match=message):
        et.plot_fit(posterior, **options)


def test_a_figure_displays_itself_and_embeds_truetype(posterior):
    figure, pdf = et.plot_fit(posterior, panels="tidal"), io.BytesIO()
    data, metadata = figure._repr_png_()
    assert Image.open(io.BytesIO(data)).width == 2 * metadata["width"]
    figure.savefig(pdf, format="pdf")
    assert b"/CIDFontType2" in pdf.getvalue() and b"/Type3" not in pdf.getvalue()


def test_no_global_state_changes():
    script = f"""
import io, sys, matplotlib, eos_tov as et
before = dict(dict.items(matplotlib.rcParams))
result = et.load_result({str(STORED / "result-3.h5")!r})
et.plot_fit(result, panels="tidal").savefig(io.BytesIO())
assert "matplotlib.pyplot" not in sys.modules
et.plot_corner([result], quantities="max_mass").savefig(io.BytesIO())
assert dict(dict.items(matplotlib.rcParams)) == before
assert not sys.modules["matplotlib.pyplot"].get_fignums()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
