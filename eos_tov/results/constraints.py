"""How the samples of a fit stand against nuclear theory and experiment."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from eos_tov.eos.model import EquationOfState
from eos_tov.likelihood.chiral_eft import ChiralEftTerm
from eos_tov.likelihood.pqcd import PqcdTerm
from eos_tov.likelihood.symmetry_energy import compute_peak_log_likelihood
from eos_tov.observations.model import Observations
from eos_tov.observations.row_kinds import FLAT
from eos_tov.observations.symmetry_energy import format_symmetry_energy
from eos_tov.units import SATURATION_DENSITY

_TENSION_SIGMAS = 3.0


def _summarize_symmetry_energy(
    data: Observations, log_likelihood: Mapping[str, np.ndarray]
) -> list[dict[str, Any]]:
    """A residual is the median Mahalanobis distance, which the stored ln L gives."""
    entries = []
    for measurement in data.symmetry_energy:
        deficit = compute_peak_log_likelihood(measurement) - log_likelihood[measurement.name]
        residual = float(np.sqrt(2 * max(np.median(deficit), 0)))
        entries.append({**measurement._asdict(), "residual_sigma": residual})
    return entries


def summarize_constraints(
    data: Observations, log_likelihood: Mapping[str, np.ndarray], eos: EquationOfState
) -> dict[str, Any]:
    """Of a batch of samples. None, or an empty list, marks a constraint that was not used."""
    chiral_eft = pqcd = None
    if data.band is not None:
        inside = ChiralEftTerm(data.band).is_inside(eos)
        chiral_eft = {"hard": data.chiral_eft_hard, "fraction_inside": float(inside.mean())}
    if data.pqcd:
        pqcd = {"matching_density_nsat": data.pqcd_density, "fraction_matched_lower": 0.0}
        if data.pqcd_density is not None:
            reached = PqcdTerm(data.pqcd_density).compute_matching_density(eos)
            is_lower = reached < 0.999 * data.pqcd_density * SATURATION_DENSITY
            pqcd["fraction_matched_lower"] = float(is_lower.mean())
    return {
        "chiral_eft": chiral_eft,
        "pqcd": pqcd,
        "symmetry_energy": _summarize_symmetry_energy(data, log_likelihood),
    }


def list_constraint_warnings(constraints: dict[str, Any]) -> Iterator[str]:
    for entry in constraints["symmetry_energy"]:
        if entry["residual_sigma"] > _TENSION_SIGMAS:
            yield "The symmetry energy is {residual_sigma:.1f} sigma from {name}.".format(**entry)
    if (pqcd := constraints["pqcd"]) and pqcd["fraction_matched_lower"] > 0.025:
        yield (
            f"{pqcd['fraction_matched_lower']:.0%} of the members end or turn acausal below "
            "`pqcd_density`, and are matched to pQCD at that lower density."
        )


def list_notes(data: Observations) -> list[str]:
    """How the files were read, and the constraints that no file states."""
    notes = [*data.notes, *map(format_symmetry_energy, data.symmetry_energy)]
    for row in data.rows:
        if row.is_bound:
            hardness = "" if row.mass_err_plus else ", with no error"
            notes.append(f"{row.name}: an upper bound on Mmax{hardness}.")
        elif row.prior != FLAT:
            notes.append(f"{row.name}: divided by its prior, {row.prior}.")
    if data.pqcd:
        state = (
            "The center of the heaviest star"
            if data.pqcd_density is None
            else f"The matter at {data.pqcd_density:g} n_sat"
        )
        notes.append(f"{state} has to be consistent with perturbative QCD.")
    return notes
