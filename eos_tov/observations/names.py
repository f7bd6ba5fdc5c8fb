"""Recognizes one star or event under two names."""

import re
import unicodedata
from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

_CATALOGUE = "psr|msp|[1-4]u|sax|exo|ks|xte|igr|gs|mxb|hess|rx|swift|maxi|1e|1rxs|xb"
_COORDINATES = re.compile(
    rf"(?:(?:\b(?:{_CATALOGUE}) ?[jb]?|\b[jb])(?=\d{{4}})|\b(?=\d{{4}}[\d.]*[+-]\d\d))"
    r"(\d{4})[\d.]*([+-]\d+)?(?:([a-z]{1,2}| [a-z])\b)?"
)
_EVENT = re.compile(r"\b(gw ?\d{6})( \d{6})?()")


class SourceKey(NamedTuple):
    """Two keys are one source if they differ only in that one `detail` extends the other."""

    stem: str  # a right ascension, an event's date, or a whole name
    detail: str = ""  # a declination, or an event's time
    component: str = ""  # the A of J0737-3039A


@lru_cache(maxsize=4096)
def parse_designation(name: str) -> SourceKey | None:
    text = re.sub("[‐-―−]", "-", unicodedata.normalize("NFKC", name).casefold()).replace("_", " ")
    match = _COORDINATES.search(re.sub(r"(?<=\d) ?([+-]) ?(?=\d)", r"\1", text)) or _EVENT.search(
        text
    )
    return SourceKey(*(x.replace(" ", "") for x in match.groups(""))) if match else None


@lru_cache(maxsize=4096)
def build_source_key(name: str, *, is_bound: bool = False) -> SourceKey:
    """A bound on Mmax from "GW170817 remnant" is other data than the merger GW170817."""
    text = unicodedata.normalize("NFKC", name).casefold()
    whole_name = SourceKey("".join(text.replace("_", " ").split()))
    return whole_name if is_bound else parse_designation(name) or whole_name


class SourceIndex:
    """The sources seen so far, each with its location."""

    def __init__(self) -> None:
        self._details: dict[tuple[str, str], list[tuple[str, int]]] = defaultdict(list)

    def add(self, key: SourceKey, location: int) -> int | None:
        """The location of an earlier entry for the same source: J0740 is short for J0740+6620."""
        details = self._details[key.stem, key.component]
        for detail, earlier in details:
            if earlier != location and (
                detail.startswith(key.detail) or key.detail.startswith(detail)
            ):
                return earlier
        details.append((key.detail, location))
        return None


DUPLICATE_HINT = "would count twice. Keep one: a mass-radius measurement already holds the mass."
