"""What the headings of an observation list mean, and which unknown columns are harmless."""

import difflib
import re

from eos_tov.errors import InputError, require
from eos_tov.io.columns import Column, Vocabulary
from eos_tov.io.units import normalize_label

FILE_COLUMNS = ("file", "kind", "columns", "table", "redshift")
MASS = "m|(?:grav(?:itational)?|ns|pulsar)?mass|m(?:grav|ns|psr)"
RADIUS = "r|rad|(?:eq(?:uatorial)?|circumferential|ns)?radius|r(?:adius)?(?:e|eq|circ|ns)"
_MEASURED = {
    "mass": MASS,
    "radius": RADIUS,
    "lambda": "lambda|λ|tidaldeformability",
    "moment_of_inertia": "momentofinertia|inertia|moi",
    "chirp_mass": "(?:source(?:frame)?)?(?:chirpmass|mchirp|mc)(?:source|src)?",
    "mass_ratio": "massratio|q",
    "lambda_tilde": "(?:lambda|λ)(?:tilde|t|~|\u0303)|\\\\?tilde(?:lambda|λ)",
}

_ERROR = "(?:d|e|err|errors?|sigma|sig|sd|std|delta|unc|uncertainty|σ|δ|±|\\+/?-)"
_BARE_ERROR = _ERROR.replace("d|e|", "", 1)
_PAIR = "(?:mr|rm|massradius)"
_SIGNS = {"minus": "(?:minus|neg|-)", "plus": "(?:plus|pos|\\+)"}
# These words alone could name a bound, so they count only beside a word for an error.
_SIDES = {"minus": "(?:lo|low|lower|do|dn|down)", "plus": "(?:hi|high|upper|up)"}


def _list_spellings() -> dict[str, str]:
    spellings = {
        "name": "(?:source|star|object|pulsar|psr|event)(?:name|id)?|name|id|label",
        "correlation": f"{_PAIR}?corr(?:el|elation)?(?:coeff?|coefficient)?{_PAIR}?|rho{_PAIR}",
        "level": "(?:conf(?:idence)?|cred(?:ible|ibility)?)(?:level|interval)?|(?:error)?level"
        "|cl|ci|nsigma",
        **{name: name for name in FILE_COLUMNS},
        "prior": "(?:source)?prior",
        "file": "file|filename|path",
    }
    for quantity, pattern in _MEASURED.items():
        name = f"(?:{pattern})"
        error = f"(?:{_ERROR}{name}|{name}{_ERROR})"
        spellings[quantity], spellings[f"{quantity}_err"] = name, error
        for side, sign in _SIGNS.items():
            either = f"(?:{sign}|{_SIDES[side]})"
            spellings[f"{quantity}_err_{side}"] = (
                f"{name}{sign}|{sign}{error}|{error}{either}|{name}{either}{_ERROR}"
                f"|{either}{name}{_ERROR}"
            )
    # These belong to the quantity on their left.
    spellings["own_err"] = _BARE_ERROR
    for side, sign in _SIGNS.items():
        either = f"(?:{sign}|{_SIDES[side]})"
        spellings[f"own_err_{side}"] = f"{sign}|{_BARE_ERROR}{either}|{either}{_BARE_ERROR}"
    return spellings


_SPELLINGS = _list_spellings()
VOCABULARY = Vocabulary(_SPELLINGS)

# Unknown columns that would change the fit, and what to do about each.
_RELEVANT = {
    r"weight|^wg?t?$": "Sources cannot be weighted",
    r"^((use|include|exclude)d?|skip|active|enabled)$": "Put # before a row to omit it",
    r"sys(t|$|err|unc)": "Add a systematic error to the statistical one in quadrature",
    r"lambda|λ|tidal|chirp|inertia|^i.*(gcm2|kgm2|km2)": (
        "A star's own values go under lambda or moment_of_inertia, and a merger's under "
        "chirp_mass (in the source frame), mass_ratio and lambda_tilde"
    ),
    r"limit|bound": "A bound on Mmax is a row of the kind max_mass_upper_bound",
}
_GROUP_LABEL = re.compile("(group|set|dataset|reali[sz]ation|trial|mock|scenario|eos)(id)?")
_NOT_A_RADIUS = re.compile(
    r"(no|nr|num|number|n|i|index|row|run|year|page|vol|volume|ref|reference|paper|doi|age|dm|snr|d|dist"
    r"|distance|spin|freq|frequency|f|p|pb|porb|period|orbitalperiod|spinperiod)([(\[].*|kpc|ms|hz|days?)?"
)
_LEVEL_VALUES = {"68", "90", "95", "99", "0.68", "0.9", "0.90", "0.95", "0.99"}


def assign_errors(columns: list[Column]) -> list[Column]:
    """Gives headings such as `sig+` the quantity of the column on their left."""
    result, owner = [], None
    for column in columns:
        name = column.quantity or ""
        if name.startswith("own_"):
            column = column._replace(quantity=owner and name.replace("own", owner))
        else:
            owner = next((x for x in _MEASURED if x == name.partition("_err")[0]), None)
        result.append(column)
    return result


def check_header(columns: list[Column]) -> None:
    headings: dict[str, str] = {}
    for column in columns:
        require(not column.logarithm, f"{column.heading!r} is a logarithm. Give the value itself.")
        if column.quantity in headings:
            raise InputError(
                f"{headings[column.quantity]!r} and {column.heading!r} both mean "
                f"{column.quantity}. Keep one."
            )
        if column.quantity:
            headings[column.quantity] = column.heading
    unknown = [x.heading for x in columns if x.heading and not x.quantity]
    for heading in unknown:
        names = [name for name in _SPELLINGS if name != "name" and not name.startswith("own")]
        similar = difflib.get_close_matches(heading.casefold(), names, n=1, cutoff=0.8)
        if not similar and re.search(r"(?i)corr(?!e[cs])|^rho$|cov(?!er)|^ρ$", heading):
            similar = ["correlation"]
        if similar:
            raise InputError(f"unknown column {heading!r}. Rename it {similar[0]}, or remove it.")
    has_numbers = any(name.startswith(tuple(_MEASURED)) for name in headings)
    require(
        headings.keys() & {"mass", "chirp_mass"} or ("file" in headings and not has_numbers),
        f"the column mass is missing.{f' Unknown columns: {unknown}.' if unknown else ''}",
    )


def check_frame_column(heading: str) -> None:
    """Beside chirp masses, a redshift may mean that they are the detector's."""
    require(
        not re.match(r"z$|z(cos|obs|src|source)|redshift", normalize_label(heading)),
        f"the column {heading!r} may be a redshift. Rename it redshift if chirp_mass is in the "
        "detector frame, and else remove it.",
    )


def _could_be_radius(cell: str) -> bool:
    number = re.match(r"[\s$~]*(\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?)(?![\d.,]*\s?[a-jln-z/])", cell)
    value = float(number[1].replace(",", ".")) if number else 0.0
    return any(5 <= value / unit <= 30 for unit in (1, 1e3, 1e5))


def check_unknown_column(heading: str, cells: list[str], has_radius: bool) -> None:
    """Refuses a column that could change the result. `cells` are those that are not empty."""
    label, name = normalize_label(heading), repr(heading) if heading else "with no heading"
    if not cells:
        return
    for pattern, remedy in _RELEVANT.items():
        require(
            not re.search(pattern, label), f"the column {name} is not used. {remedy}: remove it."
        )
    require(
        not (_GROUP_LABEL.fullmatch(label) and 1 < len(set(cells)) < len(cells)),
        f"the column {name} divides the rows into groups. Give each group a file of its own, or "
        "remove the column to fit them together.",
    )
    require(
        not (set(cells) <= _LEVEL_VALUES and len(cells) > len(set(cells))),
        f"the column {name} may be a confidence level. Rename it level, or remove it.",
    )
    is_index = all(map(str.isdigit, cells)) and (not label or int(min(cells, key=int)) < 2)
    is_harmless = is_index or _NOT_A_RADIUS.fullmatch(label)
    is_suspect = not has_radius or re.match("r(?!ef|a$)|.*(radi|km)", label)
    require(
        is_harmless or not (is_suspect and any(map(_could_be_radius, cells))),
        f"the column {name} may be a radius. Rename it radius, or remove it.",
    )
