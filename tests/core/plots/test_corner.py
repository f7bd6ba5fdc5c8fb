import re
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.path import Path

import eos_tov as et


def replace_parameters(result, **parameters):
    count = len(next(iter(parameters.values())))
    members = result.members.select(np.arange(count) % len(result.members))
    diagnostics = result.diagnostics._replace(effective_sample_size=count)
    members = replace(members, parameters=parameters)
    return replace(result, all_members=members, diagnostics=diagnostics)


def list_quotes(figure):
    return [text.get_text() for axes in figure.axes for text in axes.texts]


@pytest.mark.parametrize("correlation", [0.5, 0.95])
def test_intervals_and_contours_of_a_gaussian(posterior, correlation):
    rng, covariance = np.random.default_rng(0), [[4, 2 * correlation], [2 * correlation, 1]]
    a, b = rng.multivariate_normal([10, -3], covariance, 2400).T
    result = replace_parameters(posterior, a=a, b=b)
    figure = et.plot_corner([result], quantities=["a", "b"], interval=90)
    lower, median, upper = np.quantile(a, [0.05, 0.5, 0.95])
    quoted = [float(x) for x in re.findall(r"[\d.]+", list_quotes(figure)[0])]
    assert quoted == pytest.approx([median, upper - median, median - lower], abs=0.11)
    points = rng.multivariate_normal([10, -3], covariance, 20_000)
    for path, level in zip(figure.axes[2].collections[-1].get_paths(), [0.9, 0.68], strict=True):
        inside = sum(Path(loop).contains_points(points) for loop in path.to_polygons()) % 2
        assert inside.mean() == pytest.approx(level, abs=0.04)


def test_missing_values_of_one_quantity_do_not_select_another(posterior):
    a = np.linspace(0, 1, 1000)
    result = replace_parameters(posterior, a=a, b=np.where(a < 0.6, a, np.nan), c=0 * a + 2)
    figure = et.plot_corner([result], quantities=["a", "b", "c"])
    assert [x[:4] for x in list_quotes(figure)] == ["$0.5", "$0.3", "$2.0"]
    assert list_quotes(figure)[1].endswith("[60%]")
    assert not any(label.get_text() for label in figure.axes[3].get_xticklabels())
    assert figure.axes[0].patches[0].get_xy()[:, 1].max() == pytest.approx(1, abs=0.1)
    with pytest.raises(et.InputError, match=r"only 0% .* radius_5"):
        et.plot_corner([posterior], quantities=["radius_5"])


def test_a_truth_is_marked(posterior):
    figure = et.plot_corner([posterior], quantities="max_mass", truth="SLy")
    assert figure.axes[0].lines[0].get_xdata()[0] == pytest.approx(2.05, abs=0.01)
