"""The tables of a report, with only the digits that the Monte Carlo errors support."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

from eos_tov.digits import (
    format_estimate,
    format_interval,
    format_log_estimate,
    format_with_error,
)
from eos_tov.results.definitions import QUANTITIES, Quantity, define_quantity
from eos_tov.results.quantities import format_parameter_label
from eos_tov.results.sources import STAR_KEYS
from eos_tov.results.typesetting import Cell, Table, build_text_cell, typeset_units

type Entry = Mapping[str, Any]

EVENTS = {
    "has_hybrid_stars": "a stable star holds the new phase",
    "has_twin_stars": "twin stars exist",
    "is_polytrope": "the EoS is a polytrope",
}
_FIXED_WIDTH = 1e-12  # a narrower interval belongs to a fixed parameter
_BLANK, _MISSING = Cell("", ""), Cell("-", "--")
_STAR_HEADINGS = [
    Cell("M (Msun)", r"$M$ ($M_\odot$)"),
    Cell("R (km)", "$R$ (km)"),
    Cell("nc (n_sat)", r"$n_\mathrm{c}$ ($n_\mathrm{sat}$)"),
]


def is_fixed(interval: Entry) -> bool:
    return interval["upper"] - interval["lower"] <= _FIXED_WIDTH


def _build_number_cell(text: str) -> Cell:
    return _MISSING if text == "-" else Cell(text, "${}$".format(text.replace("+-", r"\pm")))


def _build_interval_cell(interval: Entry | None) -> Cell:
    if interval is None:
        return _MISSING
    if is_fixed(interval):
        return _build_number_cell(f"{interval['median']:.4g}")
    median, minus, plus = format_interval(interval)
    return Cell(f"{median} -{minus} +{plus}", f"${median}_{{-{minus}}}^{{+{plus}}}$")


def _build_probability_cell(probability: Entry | None) -> Cell:
    if probability is None:
        return _MISSING
    return _build_number_cell(format_estimate(*probability.values()))


def _build_label_cell(quantity: Quantity) -> Cell:
    return Cell(quantity.label, quantity.plot_label)


def _list_main_rows(results: Sequence[Entry]) -> Iterator[list[Cell]]:
    for key in results[0]["quantities"]:
        label = _build_label_cell(cast(Quantity, define_quantity(key)))
        yield [label, *(_build_interval_cell(result["quantities"][key]) for result in results)]
    # By label, since two priors may give one name different units.
    parameters = [
        {format_parameter_label(result["prior"], k): x for k, x in result["parameters"].items()}
        for result in results
    ]
    for name in {k: None for each in parameters for k, x in each.items() if not is_fixed(x)}:
        label = build_text_cell(name)._replace(latex=typeset_units(name))
        yield [label, *(_build_interval_cell(each.get(name)) for each in parameters)]
    for name in {k: None for result in results for k in result["probabilities"]}:
        cells = (_build_probability_cell(result["probabilities"].get(name)) for result in results)
        yield [build_text_cell(f"Pr({EVENTS.get(name, name)})"), *cells]
    evidences = (format_with_error(x["log_evidence"], x["log_evidence_error"]) for x in results)
    yield [Cell("ln Z", r"$\ln Z$"), *map(_build_number_cell, evidences)]


def _list_source_rows(sources: Sequence[Entry]) -> Iterator[list[Cell]]:
    for source in sources:
        is_merger = f"companion_{STAR_KEYS[0]}" in source
        for prefix, suffix in {"": ", heavier", "companion_": ", lighter"}.items():
            if is_merger or not prefix:
                cells = (_build_interval_cell(source[prefix + key]) for key in STAR_KEYS)
                yield [build_text_cell(source["name"] + suffix * is_merger), *cells]


def build_leave_one_out_table(entries: Sequence[Entry], level: float, suffix: str = "") -> Table:
    shown = QUANTITIES[:2]
    headings = [_BLANK, *map(_build_label_cell, shown), Cell("gain (nats)", "Gain (nats)")]
    rows = []
    for entry in entries:
        gain = format_log_estimate(entry["information_gain"], entry["information_gain_error"])
        sigma = entry["tension_sigma"]
        tension = _MISSING if sigma is None else Cell(f"{sigma:.1f} sigma", rf"${sigma:.1f}\sigma$")
        intervals = (_build_interval_cell(entry[x.key]) for x in shown)
        rows.append([build_text_cell(entry["name"]), *intervals, _build_number_cell(gain), tension])
    title = f"Without each source, at {level:g}%{suffix}"
    return Table(title, [*headings, Cell("tension", "Tension")], rows)


def build_tables(summary: Entry) -> Iterator[Table]:
    results, level = summary["results"], summary["interval"]
    notes = [f"{x['name']}: {note}" for x in results for note in x["notes"]] + summary["notes"]
    headings = [_BLANK, *(build_text_cell(result["name"]) for result in results)]
    title = f"Medians and equal-tailed {level:g}% credible intervals"
    yield Table(title, headings, list(_list_main_rows(results)), notes)
    for result in results:
        if rows := list(_list_source_rows(result["sources"])):
            title = f"The posterior of each source, at {level:g}%: {result['name']}"
            yield Table(title, [_BLANK, *_STAR_HEADINGS], rows)
        if entries := result["leave_one_out"]:
            yield build_leave_one_out_table(entries, level, f": {result['name']}")
