"""What the reader of a fit should be warned of."""

from collections.abc import Iterator

import numpy as np
from scipy.special import chdtri

from eos_tov.eos.model import EquationOfState
from eos_tov.likelihood.chiral_eft import ChiralEftTerm
from eos_tov.likelihood.mass_priors import has_overlapping_masses
from eos_tov.methods.base import MemberStatus
from eos_tov.results.data import ResultData
from eos_tov.results.diagnostics import (
    FitDiagnostics,
    count_causal,
    count_degrees_of_freedom,
    format_member_failures,
    format_misfit,
    format_rejections,
)
from eos_tov.results.quantities import QUANTITIES

_TENSION_P_VALUE = 1e-2
_NOTABLE_FRACTION = 0.025  # of the members: enough to move an edge of an interval
_MIN_HEAVIEST_CANDIDATES = 4  # stars
_BAND_TENSION = 0.5  # widths, at which the band's likelihood is down to 5%
_COARSE_EMULATOR = 0.5  # of the median error of the observed radii


def _check_data(result: ResultData, checks: FitDiagnostics) -> Iterator[str]:
    if result.settings.prior_only:
        return
    if checks.p_value < _TENSION_P_VALUE:
        yield f"The data are in tension {format_misfit(result, checks)}."
    freedom = count_degrees_of_freedom(result.observations)
    other_terms = set(checks.members.log_likelihood) - set(result.observations.names)
    # Without residuals, this is the only test of a conflict, and so it is stricter.
    p_value = 1e-3 if freedom else _TENSION_P_VALUE
    # A sample's own scatter adds about one for each source to the misfit under the prior.
    excess = np.median(checks.members.loss) - freedom
    if not result.settings.is_paper and excess > chdtri(freedom + len(other_terms), p_value):
        yield "The data lie far out in the prior, which pulls the result towards itself."


def _check_members(result: ResultData, checks: FitDiagnostics) -> Iterator[str]:
    counts, causal = checks.counts, count_causal(checks.counts)
    if result.diagnostics and not result.diagnostics.converged:
        yield "The final MCMC did not converge, so these figures are approximate. Repeat the fit."
    if counts[MemberStatus.ACAUSAL]:
        yield format_rejections(counts)
    if failures := format_member_failures(counts):
        omitted = causal - counts[MemberStatus.CONVERGED]
        yield f"{omitted} of {causal} members did not converge and are left out ({failures})."


def _check_stars(result: ResultData, checks: FitDiagnostics) -> Iterator[str]:
    members = checks.members
    cases = {
        "have no 1.4 Msun star, and are left out of R1.4 and Lambda1.4": members.stars_at_1p4 == 0,
        "have twin stars at 1.4 Msun; the less dense is reported": members.stars_at_1p4 > 1,
        "still gain mass where their EoS ends, so their Mmax is a lower bound": (
            members.max_mass_is_lower_bound
        ),
        "have heavier stars that are acausal, so their Mmax is that of the heaviest causal one": (
            members.max_mass_is_causal_limit
        ),
    }
    for quantity in QUANTITIES:
        is_missing = np.isnan(members.quantities[quantity.name])
        if not quantity.name.endswith("1p4"):
            cases[f"have no {quantity.label}, and are left out of that figure"] = is_missing
    for description, applies in cases.items():
        if applies.mean() > _NOTABLE_FRACTION:
            yield f"{applies.mean():.0%} of the members {description}."


def _check_mass_prior(result: ResultData, checks: FitDiagnostics) -> Iterator[str]:
    """A flat prior takes each upward error near the top of a population at face value."""
    settings, rows = result.settings, result.observations.stars
    if settings.mass_prior != "flat" or settings.is_paper or settings.prior_only:
        return
    if result.observations.mergers and has_overlapping_masses(result.observations):
        yield (
            "So many masses are uncertain that the flat mass prior biases Mmax upward if they "
            'reach it (Eddington bias). Use `mass_prior="population"`.'
        )
        return
    if not rows:
        return
    heaviest = max(rows, key=lambda row: row.mass - row.mass_err_minus)
    threshold = heaviest.mass - heaviest.mass_err_minus
    candidate_count = sum(row.mass + row.mass_err_plus >= threshold for row in rows)
    is_bound = checks.members.max_mass < heaviest.mass + 2 * heaviest.mass_err_plus
    if candidate_count >= _MIN_HEAVIEST_CANDIDATES and is_bound.mean() > _NOTABLE_FRACTION:
        yield (
            f"{candidate_count} stars could be the heaviest within their errors, so the flat mass "
            "prior biases Mmax and the pressure at high density upward (Eddington bias). If the "
            'stars fill the range up to Mmax, use `mass_prior="uniform-to-mmax"`, and else '
            '`mass_prior="population"`.'
        )


def _check_band(result: ResultData, checks: FitDiagnostics) -> Iterator[str]:
    if (band := result.observations.band) is not None:
        pressure = EquationOfState(checks.members.segments).pressure(band.density)
        distance = float(np.median(ChiralEftTerm(band).compute_mean_distance(pressure)))
        if distance >= _BAND_TENSION:
            yield (
                f"The members lie outside the chiral-EFT band, by {distance:.1f} of its width on "
                "average. It is in tension with the data or with the prior (`saturation_pressure`)."
            )


def _check_paper_ensemble(result: ResultData, checks: FitDiagnostics) -> Iterator[str]:
    if result.settings.is_paper:
        yield (
            "The paper's members differ too little for their bands to hold the truth 95% of the "
            'time. Use them to reproduce the paper, and `method="network"` for a measurement.'
        )
        if len(checks.members) * _NOTABLE_FRACTION < 1:
            yield f"Only {len(checks.members)} members are kept: too few for a 95% interval."


def _check_paper_emulator(result: ResultData, checks: FitDiagnostics) -> Iterator[str]:
    """The paper's method alone trusts its emulator."""
    if result.settings.is_paper:
        errors = [row.radius_err_plus for row in result.observations.rows if row.radius_err_plus]
        error_km = np.sqrt(np.mean(checks.members.emulator_radius_error**2))
        if error_km > _COARSE_EMULATOR * np.median(errors):
            yield (
                f"The emulator was off by {error_km:.2f} km, which is not small beside the errors "
                "of the radii, and may have misled the fit."
            )


_CHECKS = (
    _check_members,
    _check_data,
    _check_stars,
    _check_mass_prior,
    _check_band,
    _check_paper_ensemble,
    _check_paper_emulator,
)


def collect_cautions(result: ResultData, checks: FitDiagnostics) -> list[str]:
    """A failed fit has one, which gives its cause."""
    if checks.cause is not None:
        return [" ".join([checks.cause, *_check_paper_emulator(result, checks)])]
    return [caution for check in _CHECKS for caution in check(result, checks)]
