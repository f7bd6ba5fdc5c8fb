"""The samples of a fit, for pandas and for ArviZ."""

from collections.abc import Iterable
from importlib.metadata import version
from typing import TYPE_CHECKING

import numpy as np

from eos_tov.results.data import ResultData
from eos_tov.results.definitions import define_quantity
from eos_tov.results.quantities import QUANTITIES, flatten_columns, resolve_quantities
from eos_tov.results.sources import list_source_draws

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


def _resolve_columns(result: ResultData, keys: Iterable[str]) -> dict[str, np.ndarray]:
    """The key figures and `keys`, but for the parameters among them, which are always included."""
    stored = [x.key for x in QUANTITIES]
    resolved = resolve_quantities(result, stored) + resolve_quantities(result, keys)
    return {x.key: x.values for x in resolved if define_quantity(x.key)}


def build_dataframe(result: ResultData, keys: Iterable[str]) -> "pd.DataFrame":
    import pandas as pd

    members, columns = result.members, _resolve_columns(result, keys)
    if members.log_likelihood:
        columns["log_likelihood"] = np.sum(list(members.log_likelihood.values()), axis=0)
    columns |= {f"log_likelihood[{name}]": x for name, x in members.log_likelihood.items()}
    for name, values in (*members.parameters.items(), ("latent", members.latent)):
        each = flatten_columns({name: values})
        columns |= {f"parameter[{k}]" if k in columns else k: x for k, x in each.items()}
    for name, draws in list_source_draws(result):
        columns |= {f"source_{key}[{name}]": x for key, x in draws.items()}
    return pd.DataFrame(columns)


def build_datatree(result: ResultData, keys: Iterable[str]) -> "xr.DataTree":
    from arviz_base import from_dict

    members, posterior = result.members, _resolve_columns(result, keys)
    coordinates, dimensions = {}, {}
    if sources := dict(list_source_draws(result)):
        coordinates["source"], missing = list(sources), np.full(len(members), np.nan)
        for key in max(sources.values(), key=len):
            draws = [source.get(key, missing) for source in sources.values()]
            posterior[f"source_{key}"] = np.column_stack(draws)
            dimensions[f"source_{key}"] = ["source"]
    reserved = {"chain", "draw", "source", *posterior}
    for name, values in members.parameters.items():
        # A slash separates the groups of a tree.
        posterior[f"parameter[{name}]" if name in reserved else name.replace("/", "_")] = values
    groups = {"posterior": posterior}
    if terms := members.log_likelihood:
        coordinates["term"], dimensions["terms"] = list(terms), ["term"]
        groups["log_likelihood"] = {"terms": np.column_stack(list(terms.values()))}
    settings, sampling = result.settings, result.diagnostics
    attributes = {
        "inference_library": "eos-tov",
        "inference_library_version": version("eos-tov"),
        **{key: getattr(settings, key) for key in ("method", "prior", "mass_prior", "seed")},
        "effective_sample_size": result.effective_sample_size,
    }
    if sampling and sampling.log_evidence is not None:
        attributes["log_evidence"] = sampling.log_evidence
    return from_dict(
        {name: {k: np.array(x)[None] for k, x in group.items()} for name, group in groups.items()},
        sample_dims=["chain", "draw"],
        coords=coordinates,
        dims=dimensions,
        attrs={"posterior": attributes},
    )
