"""A measurement as papers print it, and the confidence level of its errors."""

import re
import unicodedata
from statistics import NormalDist

from eos_tov.errors import InputError, require
from eos_tov.io.cells import NUMBER, normalize_number

_UNSIGNED = r"(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?"
_MARKUP = re.compile(r"\\[,;! ]|\\(?:mathrm|rm|text|substack)|\\\\|[\s${}^_]")
_SYMMETRIC = re.compile(rf"\(?({_UNSIGNED})(?:±|\+/?-|\\pm)({_UNSIGNED})\)?")
_ASYMMETRIC = re.compile(rf"({_UNSIGNED})\(?([+-]{_UNSIGNED})\)?[/;]?\(?([+-]{_UNSIGNED})\)?")
_CONCISE = re.compile(r"(\d+)(?:\.(\d+))?\((\d+\.\d+|\d+)\)")
_DEFAULT_UNIT = {"mass": r"(?:m_?\{?(?:sun|\\odot|⊙|☉)\}?)", "radius": "km"}
_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2},\d{3}(?!\d)")
_PERCENT = r"(?<![\d.])(\d\d(?:\.\d+)?)\s*(?:\\?%|per ?cent|th perc|c\.?[li]\b)"
_SIGMA = r"(?<![\d.])(\d(?:\.\d+)?|one|two|three)[\s_$\\-]*(?:sigma|σ|standard dev)"
_FRACTION = r"(?:\bc\.?l\.?|level|confidence|credib\w+)\s*(?:[:=]|of|is)?\s*(0\.\d+|\d\d\b(?!\s*%))"
_MENTION = re.compile(f"(?i){_PERCENT}|{_SIGMA}|{_FRACTION}")
_NUMBER_WORDS = {"one": "1", "two": "2", "three": "3"}


def _check_comma(text: str, name: str) -> None:
    """No other value here reaches a thousand, so its comma can only be a decimal one."""
    if name.startswith("lambda") and _THOUSANDS.search(text):
        raise InputError(f"{name} is {text!r}, whose comma may mark thousands. Write it without.")


def parse_number(text: str, name: str) -> float:
    _check_comma(text, name)
    require(NUMBER.fullmatch(text), f"{name} is {text!r}, which is not a plain number.")
    return float(normalize_number(text))


def parse_measurement(text: str, quantity: str) -> tuple[float, tuple[float, float] | None]:
    """The value, and the lower and upper errors if the cell has them.

    Cells are such as 1.4, 1.4 ± 0.1, 1.44^{+0.15}_{-0.14} and 1.908(16).
    """
    require(
        not re.search(r"[<>≤≥≲≳]|\\[lg]", text),
        f"{text!r} is a limit. Only Mmax can be bounded: give a plain number, and the kind "
        "max_mass_upper_bound.",
    )
    _check_comma(text, quantity)
    cell = unicodedata.normalize("NFKC", text).lower().replace("−", "-").replace("–", "-")
    cell = re.sub(r"(?<=\d),(?=\d)", ".", re.sub(r",\s*(?=[+-])", "", cell))
    is_spaced = re.search(r"\d\s+\d", cell)
    cell = re.sub(f"{_DEFAULT_UNIT.get(quantity, '')}$", "", _MARKUP.sub("", cell))
    if NUMBER.fullmatch(cell) and not is_spaced:
        return parse_number(cell, quantity), None
    if match := _SYMMETRIC.fullmatch(cell):
        return float(match[1]), (float(match[2]), float(match[2]))
    if (match := _ASYMMETRIC.fullmatch(cell)) and match[2][0] != match[3][0]:
        lower, upper = sorted(map(float, match.groups()[1:]))
        return float(match[1]), (-lower, upper)
    if match := _CONCISE.fullmatch(cell):
        decimals = match[2] or ""
        error = float(match[3] if "." in match[3] else f"{match[3]}e-{len(decimals)}")
        return float(f"{match[1]}.{decimals}"), (error, error)
    raise InputError(
        f"{quantity} is {text!r}, which is not a plain number, nor one with errors such as "
        "1.4 ± 0.1, 1.44^{+0.15}_{-0.14} or 1.908(16)."
    )


def _convert_to_sigmas(percent: float) -> float:
    """Papers write 68% for one sigma."""
    return 1.0 if 68 <= percent <= 68.3 else NormalDist().inv_cdf(0.5 + percent / 200)


def parse_level(level: str | float) -> float:
    """The half-width in sigmas of an interval stated as 90, 90%, 0.9 or "2 sigma"."""
    text = re.sub(r"(?i)\s*c\.?[li]\.?$", "", str(level).strip()).replace(",", ".")
    if match := re.fullmatch(f"(?i){_SIGMA}", text):
        sigmas = float(_NUMBER_WORDS.get(match[1].lower(), match[1]))
    else:
        number = text.removesuffix("%").strip()
        value = float(normalize_number(number)) if NUMBER.fullmatch(number) else 0.0
        percent = 100 * value if value < 1 and "%" not in text else value
        sigmas = _convert_to_sigmas(percent) if 50 <= percent < 100 else 0.0
    require(
        0.5 < sigmas <= 5,
        f'the confidence level {level!r} is neither 50% to 99.99%, nor such as "2 sigma".',
    )
    return sigmas


def find_levels(text: str) -> dict[str, float]:
    """The confidence levels that a comment or heading mentions, each with its sigmas."""
    levels = {}
    for match in _MENTION.finditer(text):
        level = f"{match[2]} sigma" if match[2] else match[3] or f"{match[1]}%"
        if not level.startswith("84"):  # the upper quantile of one sigma
            try:
                levels[level] = parse_level(level)
            except InputError:  # such as "noise of 10%"
                continue
    return levels


def split_heading_level(heading: str) -> tuple[str, float | None]:
    """A heading such as "mass_err (90%)" or "dM_95" without its level, and that in sigmas."""
    level = (
        r"(\d\d(?:\.\d+)?\s*%|\d(?:\.\d+)?[\s_-]*(?:sigma|σ)|(?<![\d.])(?:68|90|95|99)(?![\d.]))"
    )
    match = re.search(rf"(?i)[\s_,;]*(?:at )?{level}(?:[\s_]*c\.?[li]\b\.?)?[,;]?", heading)
    if match is None or not find_levels(f"{match[1]}%"):
        return heading, None
    rest = heading[: match.start()] + heading[match.end() :]
    return re.sub(r"\(\s*\)|\[\s*\]", "", rest), parse_level(match[1])
