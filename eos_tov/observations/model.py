"""A set of observations, and the file that holds it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from eos_tov.errors import require
from eos_tov.io.atomic import PathLike, write_csv
from eos_tov.observations.mergers import Merger
from eos_tov.observations.pdf import GriddedPdf
from eos_tov.observations.row_kinds import (
    FLAT,
    MAX_MASS_BOUND,
    STAR,
    ErrorBar,
    split_error_bar,
)
from eos_tov.observations.saving import tabulate_sources
from eos_tov.observations.symmetry_energy import SymmetryEnergy
from eos_tov.observations.theory import PressureBand
from eos_tov.observations.validation import check_observations


class Observation(NamedTuple):
    """One star. Errors reach the 16% and 84% quantiles. None marks what was not measured.

    With the `kind` "max_mass_upper_bound" it is no star: `mass` is an upper bound on Mmax, which is
    a hard one if its errors are zero.
    """

    name: str
    mass: float
    mass_err_minus: float
    mass_err_plus: float
    radius: float | None = None
    radius_err_minus: float | None = None
    radius_err_plus: float | None = None
    correlation: float = 0.0  # of the mass and the radius
    tidal_deformability: float | None = None
    tidal_deformability_err_minus: float | None = None
    tidal_deformability_err_plus: float | None = None
    moment_of_inertia: float | None = None  # Msun km^2
    moment_of_inertia_err_minus: float | None = None
    moment_of_inertia_err_plus: float | None = None
    kind: str = STAR
    prior: str = FLAT  # of the analysis that gave these error bars; it is divided out

    @classmethod
    def from_errors(
        cls,
        name: str,
        *,
        mass: float,
        mass_err: ErrorBar,
        radius: float | None = None,
        radius_err: ErrorBar | None = None,
        correlation: float = 0.0,
        tidal_deformability: float | None = None,
        tidal_deformability_err: ErrorBar | None = None,
        moment_of_inertia: float | None = None,
        moment_of_inertia_err: ErrorBar | None = None,
        kind: str = STAR,
        prior: str = FLAT,
    ) -> "Observation":
        """Each error is one sigma: a number, or a pair (minus, plus)."""

        def join(value: float | None, error: ErrorBar | None) -> tuple[Any, ...]:
            return value, *split_error_bar(error)

        return cls._make(
            [
                *(name, *join(mass, mass_err), *join(radius, radius_err), correlation),
                *join(tidal_deformability, tidal_deformability_err),
                *(*join(moment_of_inertia, moment_of_inertia_err), kind, prior),
            ]
        )

    def get_measurements(self) -> dict[str, tuple[Any, Any, Any]]:
        """The value and both errors of each quantity that has any of them, the mass first."""
        triples = {"mass": self[1:4], "radius": self[4:7]}
        triples |= {"tidal_deformability": self[8:11], "moment_of_inertia": self[11:14]}
        return {name: x for name, x in triples.items() if any(item is not None for item in x)}

    @property
    def is_bound(self) -> bool:
        return self.kind == MAX_MASS_BOUND

    @property
    def is_plain(self) -> bool:
        """Whether it is a star with a mass, and at most a radius."""
        extras = self.tidal_deformability, self.moment_of_inertia, self.kind, self.prior
        return extras == (None, None, STAR, FLAT)


@dataclass(frozen=True)
class Observations:
    """Validated on construction, as the rows of a file are. Sequences are stored as tuples."""

    rows: Sequence[Observation]
    notes: Sequence[str] = ()  # how files were read, and what was ignored
    # By name. The row of such a star holds the two-sided Gaussian nearest to its density.
    densities: dict[str, GriddedPdf] = field(default_factory=dict, compare=False)
    mergers: Sequence[Merger] = ()
    band: PressureBand | None = field(default=None, compare=False)
    pqcd: bool = False
    chiral_eft_hard: bool = False  # whether the band excludes every EoS that leaves it
    pqcd_density: float | None = None  # in n_sat; by default, the center of the heaviest star
    symmetry_energy: Sequence[SymmetryEnergy] = ()

    def __post_init__(self) -> None:
        kinds = {"rows": Observation, "mergers": Merger, "symmetry_energy": SymmetryEnergy}
        for name, kind in (*kinds.items(), ("notes", str)):
            given = getattr(self, name)
            is_collection = isinstance(given, Iterable) and not isinstance(given, kind)
            items = tuple(given) if is_collection else (None,)
            require(
                all(isinstance(item, kind) for item in items),
                f"{name} must be a sequence of {kind.__name__}.",
            )
            object.__setattr__(self, name, items)
        require(isinstance(self.densities, Mapping), "densities must map names to GriddedPdf.")
        object.__setattr__(self, "densities", dict(self.densities))
        check_observations(self)

    @classmethod
    def restore(
        cls,
        rows: Sequence[Observation],
        notes: Sequence[str] = (),
        densities: Mapping[str, GriddedPdf] | None = None,
        mergers: Sequence[Merger] = (),
        band: PressureBand | None = None,
        pqcd: bool = False,
        chiral_eft_hard: bool = False,
        pqcd_density: float | None = None,
        symmetry_energy: Sequence[SymmetryEnergy] = (),
    ) -> "Observations":
        """Without validation, so that a stored result opens whatever later releases refuse."""
        restored = object.__new__(cls)
        vars(restored).update(
            rows=tuple(rows),
            notes=tuple(notes),
            densities=dict(densities or {}),
            mergers=tuple(mergers),
            band=band,
            pqcd=pqcd,
            chiral_eft_hard=chiral_eft_hard,
            pqcd_density=pqcd_density,
            symmetry_energy=tuple(symmetry_energy),
        )
        return restored

    def replace_unchecked(self, **changes: Any) -> "Observations":
        """As dataclasses.replace, but without validation."""
        return self.restore(**vars(self) | changes)

    def merge_theory(self, other: "Observations") -> "Observations":
        """With each constraint that `other` has in place of this one's, and with its notes."""
        changes: dict[str, Any] = {"notes": (*self.notes, *other.notes)}
        if other.band is not None:
            changes |= {"band": other.band, "chiral_eft_hard": other.chiral_eft_hard}
        if other.pqcd:
            changes |= {"pqcd": True, "pqcd_density": other.pqcd_density or self.pqcd_density}
        if other.symmetry_energy:
            changes["symmetry_energy"] = other.symmetry_energy
        return self.replace_unchecked(**changes)

    def __repr__(self) -> str:
        counts = {"star": len(self.stars), "merger": len(self.mergers)}
        counts["Mmax bound"] = len(self.rows) - counts["star"]
        parts = [f"{count} {kind}{'s' * (count > 1)}" for kind, count in counts.items() if count]
        theory = {
            "chiral EFT": self.band,
            "pQCD": self.pqcd,
            "symmetry energy": self.symmetry_energy,
        }
        return f"<Observations: {', '.join(parts + [k for k, x in theory.items() if x]) or 'none'}>"

    def __len__(self) -> int:
        return len(self.rows) + len(self.mergers)

    @property
    def names(self) -> list[str]:
        """Of the stars, and then of the mergers."""
        return [row.name for row in self.rows] + [merger.name for merger in self.mergers]

    @property
    def has_theory(self) -> bool:
        return bool(self.band is not None or self.pqcd or self.symmetry_energy)

    @property
    def stars(self) -> list[Observation]:
        """The rows that are no bound on Mmax."""
        return [row for row in self.rows if not row.is_bound]

    @property
    def has_only_rows(self) -> bool:
        return not (self.densities or self.mergers or self.has_theory)

    @property
    def is_plain(self) -> bool:
        """Whether error bars on masses and radii are all there is."""
        return self.has_only_rows and all(row.is_plain for row in self.rows)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write an observation file, with only the columns that these rows need."""
        has_samples = self.densities or any(x.density is not None for x in self.mergers)
        require(
            not (has_samples or self.has_theory),
            "only error bars can be saved: samples stay in their own files, and theory in options.",
        )
        require(len(self), "there are no rows to save.")
        write_csv(path, tabulate_sources(self.rows, self.mergers), force=force)
