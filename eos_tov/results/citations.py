"""What a paper should cite for the prior, the crust and the theory that a fit used."""

from collections.abc import Iterable, Iterator
from importlib.metadata import version

from eos_tov.eos.built_in import build_named_eos
from eos_tov.eos.crust import CRUSTS
from eos_tov.observations.model import Observations
from eos_tov.observations.symmetry_energy import EXPERIMENTS
from eos_tov.priors.joined import JoinedCrustPrior
from eos_tov.priors.registry import PRIORS
from eos_tov.results.data import ResultData
from eos_tov.results.leave_one_out import Algorithm

type Citation = tuple[str, str]  # the reference, and what it is cited for

_SOMA = "Soma, Wang, Shi, Stöcker & Zhou (2022), arXiv:2201.01756"
_READ = "Read, Lackey, Owen & Friedman (2009), PRD 79, 124032"
_FUJIMOTO = "Fujimoto, Fukushima, McLerran & Praszałowicz (2022), PRL 129, 252702"
_PRIORS: dict[str, list[Citation]] = {
    "polytrope": [(_SOMA, "the segments of the polytropes")],
    "mixed": [(_SOMA, "the segments of the polytropes")],
    "paper": [(_SOMA, "the prior")],
    "spectral": [("Lindblom (2010), PRD 82, 103011", "the spectral expansion")],
    "metamodel": [
        ("Margueron, Casali & Gulminelli (2018), PRC 97, 025805", "the metamodel"),
        ("Wouters et al. (2025), arXiv:2504.15893", "the metamodel's form and default ranges"),
    ],
    "phase-transition": [
        ("Alford, Han & Prakash (2013), PRD 88, 083013", "the constant sound speed")
    ],
}
_EXPERIMENTS = {
    "PREX": "Adhikari et al. (2021), PRL 126, 172502",
    "CREX": "Adhikari et al. (2022), PRL 129, 042501",
}


def _cite_named_crusts(names: Iterable[str]) -> list[Citation]:
    """Each is a fit to the table of the built-in EoS of that name."""
    return [(build_named_eos(x).source.partition("table of ")[2], f"the crust {x}") for x in names]


def _cite_crust(result: ResultData) -> list[Citation]:
    settings, prior = result.settings, PRIORS.get(result.settings.prior, object)
    if crust := settings.prior_options.get("crust"):
        return _cite_named_crusts([crust])
    if settings.is_paper or settings.prior == "paper":
        return _cite_named_crusts(CRUSTS)
    if issubclass(prior, JoinedCrustPrior):
        return [(_READ, "the SLy crust's fit"), *_cite_named_crusts(["SLy"])]
    return _cite_named_crusts(["SLy"] if settings.prior in ("spectral", "metamodel") else [])


def _cite_theory(data: Observations) -> Iterator[Citation]:
    if data.band is not None and not data.chiral_eft_hard:
        yield "Koehn et al. (2025), PRX 15, 021014", "the likelihood of the chiral-EFT band"
    if data.pqcd:
        yield "Komoltsev & Kurkela (2022), PRL 128, 202701", "the pQCD constraint"
        yield "Gorda, Komoltsev & Kurkela (2023), ApJ 950, 107", "the pQCD likelihood"
    for name, measurement in EXPERIMENTS.items():
        if measurement in data.symmetry_energy:
            yield _EXPERIMENTS[name], name


def _cite_fit(result: ResultData) -> Iterator[Citation]:
    settings = result.settings
    if settings.method != "posterior":
        yield _SOMA, "the reconstruction with neural networks"
    if not settings.is_paper:
        yield from _PRIORS.get(settings.prior, ())
    yield from _cite_crust(result)
    yield from _cite_theory(result.observations)
    if result.leave_one_out is not None and Algorithm.MIXTURE in result.leave_one_out.algorithm:
        yield "Silva & Zanella (2022), arXiv:2209.09190", "leave-one-out from a mixture"


def _list_own_inputs(result: ResultData) -> Iterator[str]:
    """What the user supplied, whose references a result does not hold."""
    data, settings = result.observations, result.settings
    if len(data) and not settings.prior_only:
        yield "the observations"
    if data.band is not None:
        yield "the chiral-EFT band"
    yield from (x.name for x in data.symmetry_energy if x not in EXPERIMENTS.values())
    if settings.prior not in PRIORS:
        yield f"the prior {settings.prior}"


def list_citations(results: Iterable[ResultData], keys: Iterable[str]) -> list[dict[str, str]]:
    """Each reference once, with all that it is cited for. `keys` are the reported quantities."""
    citations = [
        (f"eos-tov {version('eos-tov')}", "the software"),
        (_SOMA, "the work it builds on"),
    ]
    if any("trace_anomaly" in key for key in keys):
        citations.append((_FUJIMOTO, "the trace anomaly"))
    own = []
    for result in results:
        citations += _cite_fit(result)
        own += [("The sources of your inputs", x) for x in _list_own_inputs(result)]
    uses: dict[str, list[str]] = {}
    for reference, use in dict.fromkeys(citations + own):
        uses.setdefault(reference, []).append(use)
    return [{"reference": key, "used_for": "; ".join(x)} for key, x in uses.items()]
