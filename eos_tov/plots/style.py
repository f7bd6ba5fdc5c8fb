"""What all figures share: fonts, colors, display in notebooks and saving."""

import io
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context, rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend

from eos_tov.errors import require
from eos_tov.io.atomic import PathLike, check_output_path, write_atomically

# The palette of Okabe and Ito, which stays distinct under the common color-vision deficiencies.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
PRIOR_COLOR = "#8c8c8c"
COLUMN_WIDTH, PAGE_WIDTH = 3.4, 7.0  # inches, as in Physical Review and ApJ
LEGEND_FONT_SIZE = 8
MASS_LABEL = r"Mass ($M_\odot$)"
_SUFFIXES = (".png", ".pdf", ".svg")
_MIN_DPI, _MIN_PIXEL_WIDTH, _NOTEBOOK_DPI = 200, 1400, 130
_MAX_NAME_LENGTH = 60
# STIX matches Times, and embeds three times faster than DejaVu, which supplies missing glyphs.
_FONTS: dict[Any, Any] = {"font.family": ["STIXGeneral", "DejaVu Sans"], "mathtext.fontset": "stix"}
_RC_PARAMS: dict[Any, Any] = {
    "font.size": 9,
    "text.usetex": False,
    "axes.linewidth": 0.6,
    "axes.titlesize": 9,
    "axes.titley": 1.0,  # an automatic position measures every tick label
    "lines.linewidth": 1.2,
    "hatch.linewidth": 0.5,
    "legend.fontsize": LEGEND_FONT_SIZE,
    "legend.title_fontsize": LEGEND_FONT_SIZE,
    "legend.frameon": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "pdf.fonttype": 42,  # journals ask for TrueType in place of Type 3
    "xtick.top": True,
    "ytick.right": True,
    **{f"{axis}tick.direction": "in" for axis in "xy"},
    **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
    **{f"{axis}tick.minor.width": 0.4 for axis in "xy"},
}


def apply_style() -> AbstractContextManager[None]:
    """For the duration of a `with` block. A font family that the user has set is kept."""
    return rc_context(_RC_PARAMS | (_FONTS if rcParams["font.family"] == ["sans-serif"] else {}))


def _compute_dpi(figure: Figure) -> int:
    return round(max(_MIN_DPI, _MIN_PIXEL_WIDTH / figure.get_figwidth()))


class JournalFigure(Figure):
    """Unknown to pyplot. It displays itself in a notebook, and saves at print resolution."""

    def savefig(self, fname: Any, **options: Any) -> None:
        options.setdefault("dpi", _compute_dpi(self))
        with apply_style():
            super().savefig(fname, **options)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        """At twice the displayed size, for high-density screens."""
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=2 * _NOTEBOOK_DPI)
        return buffer.getvalue(), {"width": round(_NOTEBOOK_DPI * self.get_figwidth())}


def shorten_name(name: str, length: int = _MAX_NAME_LENGTH) -> str:
    """Both ends are kept, since either may be what tells two names apart."""
    half = (length - 1) // 2
    return name if len(name) <= length else f"{name[:half]}…{name[-half:]}"


def set_plain_labels(legend: Legend, labels: Sequence[str]) -> None:
    """Users' names stay text: a $ starts no mathematics, and a leading _ hides nothing."""
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)


def add_plain_legend(
    axes: Axes, handles: Sequence[Any], labels: Sequence[str], **options: Any
) -> None:
    set_plain_labels(axes.legend(handles, ["-"] * len(labels), **options), labels)


def compute_contour_levels(values: np.ndarray, fractions: Sequence[float]) -> np.ndarray:
    """The heights of a density whose contours hold these fractions of it."""
    ranked = np.sort(values, axis=None)[::-1]
    return ranked[
        np.searchsorted(np.cumsum(ranked, dtype=float) / ranked.sum(dtype=float), fractions)
    ]


def check_figure_target(path: PathLike, *, force: bool) -> None:
    require(Path(path).suffix.lower() in _SUFFIXES, f"{path} must end in {' or '.join(_SUFFIXES)}.")
    check_output_path(path, force=force)


def save_figure(figure: Figure, path: PathLike, *, force: bool) -> None:
    is_png = Path(path).suffix.lower() == ".png"
    options: dict[str, Any] = {"pil_kwargs": {"compress_level": 2}} if is_png else {}
    with write_atomically(path, force=force) as scratch:
        figure.savefig(scratch, dpi=_compute_dpi(figure), **options)
