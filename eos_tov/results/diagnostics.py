"""Whether a fit gives figures: goodness of fit, and convergence."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from eos_tov.methods import reweighting
from eos_tov.methods.base import MemberStatus
from eos_tov.observations.model import Observations
from eos_tov.results.data import ResultData
from eos_tov.results.ensemble import Ensemble

NO_FIT_P_VALUE = 1e-4
MIN_CONVERGED_FRACTION = 0.8  # of the causal members
MIN_CAUSAL_MEMBERS = 5


class FitDiagnostics(NamedTuple):
    status: str
    cause: str | None  # of a failure
    members: Ensemble  # those that converged, or all if too few did
    counts: dict[MemberStatus, int]
    best_chi_squared: float
    p_value: float
    residuals: np.ndarray  # of each source: the median over the members, in sigmas


def count_degrees_of_freedom(observations: Observations) -> int:
    """One for each merger, and each quantity beside a mass.

    Masses alone all bound the one Mmax, so they add just one. So do the upper bounds.
    """
    counts = [len(row.get_measurements()) - 1 for row in observations.stars]
    has_bounds = len(counts) < len(observations.rows)
    return sum(counts) + len(observations.mergers) + (0 in counts) + has_bounds


def _test_goodness_of_fit(chi_squared: np.ndarray, freedom: int) -> tuple[float, float]:
    """The best member's chi^2, and the lesser p-value of that and of the worst single source."""
    if not freedom:
        return 0.0, 1.0
    best = float(chi_squared.sum(axis=1).min())
    worst_source = np.quantile(chi_squared, 0.05, axis=0).max()
    return best, float(min(chdtrc(freedom, best), freedom * chdtrc(1, worst_source)))


def count_causal(counts: dict[MemberStatus, int]) -> int:
    return sum(counts.values()) - counts[MemberStatus.ACAUSAL]


def _has_enough_members(counts: dict[MemberStatus, int]) -> bool:
    """Rejecting an acausal member is part of the paper's method, and no failure to converge."""
    causal, converged = count_causal(counts), counts[MemberStatus.CONVERGED]
    return causal >= MIN_CAUSAL_MEMBERS and converged >= MIN_CONVERGED_FRACTION * causal


def format_misfit(result: ResultData, checks: FitDiagnostics) -> str:
    worst = int(checks.residuals.argmax())
    name = result.observations.names[worst]
    return f"(p = {checks.p_value:.1g}); {name} is {checks.residuals[worst]:.1f} sigma away"


def format_rejections(counts: dict[MemberStatus, int]) -> str:
    acausal, total = counts[MemberStatus.ACAUSAL], sum(counts.values())
    return f"{acausal} of {total} members are acausal, and were rejected."


def format_member_failures(counts: dict[MemberStatus, int]) -> str:
    return ", ".join(
        f"{count} {status.name.lower().replace('_', ' ')}"
        for status, count in counts.items()
        if count and status not in (MemberStatus.CONVERGED, MemberStatus.ACAUSAL)
    )


def _format_no_fit(result: ResultData, misfit: str) -> str:
    if result.settings.is_paper:
        return (
            f"No member fits these data {misfit}. The paper's network is too rigid for precise "
            'data: try `method="network"`, and check the values and their errors.'
        )
    cause = f"No EoS of the prior fits these data {misfit}. Check the values and their errors."
    if bounds := result.settings.prior_options.get("saturation_pressure"):
        cause += (
            " Stars are causal, with a crust and {:g} to {:g} MeV/fm^3 at saturation "
            "(`saturation_pressure`)."
        ).format(*bounds)
    return cause


def _find_failure(result: ResultData, checks: FitDiagnostics) -> tuple[str, str] | None:
    """The status of a failed fit, and its cause."""
    settings, sampling, counts = result.settings, result.diagnostics, checks.counts
    # Before tempering ends, the samples have not seen the data in full.
    has_seen_data = not settings.prior_only and not (
        sampling and (sampling.inverse_temperature or 1) < 1
    )
    if has_seen_data and checks.p_value < NO_FIT_P_VALUE:
        return "no_fit", _format_no_fit(result, format_misfit(result, checks))
    if count_causal(counts) < MIN_CAUSAL_MEMBERS:
        remedy = 'Too few are left. Raise `members`, or use `method="network"`, which is causal.'
        return "too_few_causal", f"{format_rejections(counts)} {remedy}"
    if not _has_enough_members(counts):
        return "not_converged", (
            f"Only {counts[MemberStatus.CONVERGED]} of {count_causal(counts)} causal members "
            f"converged ({format_member_failures(counts)}). Raising `steps` helps those that are "
            "still falling. The others point to data that disagree, or that the network cannot fit."
        )
    if sampling and not sampling.converged and sampling.algorithm == reweighting.ALGORITHM:
        return "low_ess", f"{sampling.failure}. Add tables, or use data that exclude fewer."
    if sampling and not sampling.converged and settings.requires_convergence:
        cause = f": {sampling.failure}" if sampling.failure else ""
        return "not_converged", f"The sampler did not converge{cause}. Raise `steps` and `members`."
    return None


def diagnose_fit(result: ResultData) -> FitDiagnostics:
    members = result.all_members
    counts = {status: int((members.status == status).sum()) for status in MemberStatus}
    if _has_enough_members(counts) and counts[MemberStatus.CONVERGED] < len(members):
        members = members.select(members.status == MemberStatus.CONVERGED)
    chi_squared, freedom = members.source_chi_squared, count_degrees_of_freedom(result.observations)
    best, p_value = _test_goodness_of_fit(chi_squared, freedom)
    residuals = np.nanmedian(np.sqrt(chi_squared), axis=0) if freedom else np.empty(0)
    checks = FitDiagnostics("ok", None, members, counts, best, p_value, residuals)
    failure = _find_failure(result, checks)
    return checks._replace(status=failure[0], cause=failure[1]) if failure else checks
