"""The key figures of a fit, and the samples of any other named quantity."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from eos_tov.blocks import run_in_blocks
from eos_tov.errors import InputError, require
from eos_tov.methods.base import RESULT_RTOL
from eos_tov.priors.registry import get_parameter_unit
from eos_tov.results.data import ResultData
from eos_tov.results.definitions import QUANTITIES as QUANTITIES
from eos_tov.results.definitions import Quantity as Quantity
from eos_tov.results.definitions import define_quantity, format_unknown_key
from eos_tov.solver.sequences import solve_sequences


class QuantitySamples(NamedTuple):
    key: str
    label: str
    plot_label: str  # for Matplotlib, with a parameter's name escaped
    values: np.ndarray  # one for each of `result.members`; NaN where it has no such star

    def __repr__(self) -> str:
        return f"<QuantitySamples: {self.label}, {len(self.values)} samples>"


def flatten_columns(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """An array with several columns becomes name_0, name_1 and so on."""
    columns = {}
    for name, values in arrays.items():
        if values.ndim == 1:
            columns[name] = values
        else:
            flat = values.reshape(len(values), values[0].size)
            columns |= {f"{name}_{index}": x for index, x in enumerate(flat.T)}
    return columns


def format_parameter_label(prior: str | None, name: str) -> str:
    is_mass = re.fullmatch(r"(star|merger)_population_\w*(_mass|mean|width)", name)
    unit = "Msun" if is_mass else get_parameter_unit(prior, name)
    return f"{name} ({unit})" if unit else name


def _resolve_parameter(result: ResultData, key: str) -> QuantitySamples:
    """parameter[name] selects a parameter that shares its name with a quantity."""
    parameters = flatten_columns(result.members.parameters)
    name = key[len("parameter[") : -1] if key.startswith("parameter[") else key
    if name not in parameters:
        names = list(result.members.parameters)
        suffix = f"; or a parameter: {', '.join(names)}." if names else "."
        raise InputError(format_unknown_key(key) + suffix)
    label = format_parameter_label(result.settings.prior, name)
    return QuantitySamples(key, label, label.replace("$", r"\$"), parameters[name].astype(float))


def _compute_quantities(result: ResultData, quantities: Sequence[Quantity]) -> np.ndarray:
    """(quantities, members), from one solution of each member's sequence."""
    eos, settings = result.eos, result.settings
    min_mass = min([settings.min_mass, *(x.mass for x in quantities if x.mass)])
    values = np.empty((len(quantities), len(eos)))

    def solve_block(rows: slice) -> None:
        sequences = solve_sequences(
            eos[rows], min_mass=min_mass, rtol=RESULT_RTOL, causal=not settings.is_paper
        )
        values[:, rows] = [quantity.compute(sequences) for quantity in quantities]

    run_in_blocks(solve_block, len(eos))
    values.flags.writeable = False  # they are cached
    return values


def resolve_quantities(result: ResultData, keys: Iterable[str]) -> list[QuantitySamples]:
    """As `resolve_quantity` for each key, solving the stars at most once."""
    keys = [keys] if isinstance(keys, str) else list(keys)
    for key in keys:
        require(
            isinstance(key, str), f"a quantity is a name, such as 'radius_1p4', not {key!r:.80}."
        )
    defined = {key: quantity for key in keys if (quantity := define_quantity(key))}
    resolved = {key: _resolve_parameter(result, key) for key in keys if key not in defined}
    cache = result.quantity_cache
    if missing := {x.name: x for x in defined.values() if x.name not in cache}:
        cache.update(zip(missing, _compute_quantities(result, [*missing.values()]), strict=True))
    for key, x in defined.items():
        resolved[key] = QuantitySamples(x.key, x.label, x.plot_label, cache[x.name])
    return [resolved[key] for key in keys]


def resolve_quantity(result: ResultData, key: str) -> QuantitySamples:
    """The labels and samples of a quantity such as radius_1p6, or of a parameter of the prior."""
    return resolve_quantities(result, [key])[0]
