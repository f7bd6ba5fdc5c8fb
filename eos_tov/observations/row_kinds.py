"""What a row of numbers may state beyond a star's mass and radius."""

import re
from typing import Any

from eos_tov.errors import InputError, require

ErrorBar = float | tuple[float, float]  # symmetric, or (minus, plus)

STAR, MAX_MASS_BOUND = "star", "max_mass_upper_bound"
FLAT = "flat"

# The powers of M and of R in the density of the prior under which a source was analysed.
SOURCE_PRIORS = {FLAT: (0.0, 0.0), "flat-in-compactness": (1.0, -2.0)}  # |d(M/R)/dR|

# The name in a file of each measured field of Observation.
COLUMN_NAMES = {
    "mass": "mass",
    "radius": "radius",
    "tidal_deformability": "lambda",
    "moment_of_inertia": "moment_of_inertia",
}

MERGER_COLUMNS = ("chirp_mass", "mass_ratio", "lambda_tilde")
_BOUND_KIND = re.compile(r"(?P<subject>max(?:imum)?mass|mmax|mtov)?upper(?:bound|limit)")
_PRIOR_SPELLINGS = {
    FLAT: "(flat|uniform)((in)?(mass(and)?)?radius)?",
    "flat-in-compactness": "(flat|uniform)(in)?(mass(and)?)?compactness",
}


def split_error_bar(error: ErrorBar | None) -> tuple[Any, ...]:
    pair = error if isinstance(error, tuple | list) else (error, error)
    require(len(pair) == 2, "an error is a number, or a pair (minus, plus).")
    return tuple(pair)


def _remove_separators(text: str) -> str:
    return re.sub(r"[\s_-]", "", text.casefold())


def parse_bound_kind(kind: str) -> tuple[bool, bool]:
    """Whether it is an upper bound, and whether it says that it bounds the maximum mass."""
    match = _BOUND_KIND.fullmatch(_remove_separators(kind))
    return bool(match), bool(match and match["subject"])


def parse_source_prior(text: str) -> str:
    for name, pattern in _PRIOR_SPELLINGS.items():
        if re.fullmatch(pattern, _remove_separators(text)):
            return name
    raise InputError(
        f"its prior is {text!r}, and only {' and '.join(SOURCE_PRIORS)} can be divided out. "
        "Empty the cell to use the source as it is."
    )
