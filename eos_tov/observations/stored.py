"""Observations within a result file, whole: it needs none of the files that they came from."""

import json
from typing import Any

import numpy as np

from eos_tov.observations.mergers import Merger
from eos_tov.observations.model import Observation, Observations
from eos_tov.observations.pdf import GriddedPdf
from eos_tov.observations.symmetry_energy import SymmetryEnergy
from eos_tov.observations.theory import PressureBand


def _write_pdf(file: Any, key: str, density: GriddedPdf, **attributes: str) -> None:
    stored = file.create_dataset(key, data=density.values, compression="gzip", shuffle=True)
    stored.attrs.update(low=density.low, high=density.high, **attributes)


def _read_pdf(stored: Any) -> GriddedPdf:
    return GriddedPdf(stored[:], stored.attrs["low"], stored.attrs["high"])


def describe_constraints(observations: Observations) -> dict[str, Any]:
    """The options of the theory terms, as JSON has them."""
    options = {
        "chiral_eft_hard": bool(observations.chiral_eft_hard),
        "pqcd_density": observations.pqcd_density,
        "symmetry_energy": [x._asdict() for x in observations.symmetry_energy],
    }
    return json.loads(json.dumps(options, default=float))


def write_observations(file: Any, observations: Observations) -> None:
    file["observations"] = json.dumps([row._asdict() for row in observations.rows])
    file.attrs.update(notes=json.dumps(observations.notes), pqcd=observations.pqcd)
    file.attrs["constraints"] = json.dumps(describe_constraints(observations))
    for index, (name, density) in enumerate(observations.densities.items()):
        _write_pdf(file, f"densities/{index:03d}", density, name=name)
    file["merger_rows"] = json.dumps(
        [merger._replace(density=None)._asdict() for merger in observations.mergers], default=float
    )
    for index, merger in enumerate(observations.mergers):
        if merger.density is not None:
            _write_pdf(file, f"mergers/{index:03d}", merger.density)
    if observations.band is not None:
        file["pressure_band"] = np.array(observations.band)


def _read_mergers(file: Any) -> list[Merger]:
    densities = file.get("mergers", {})
    if "merger_rows" not in file:  # before format 4, every merger had a density
        return [Merger(*json.loads(x.attrs["figures"]), _read_pdf(x)) for x in densities.values()]  # type: ignore[call-arg]
    mergers = [Merger(**row) for row in json.loads(file["merger_rows"][()])]
    for index, stored in densities.items():
        mergers[int(index)] = mergers[int(index)]._replace(density=_read_pdf(stored))
    return mergers


def read_observations(file: Any) -> Observations:
    stars = file.get("densities", {}).values()
    options = json.loads(file.attrs.get("constraints", "{}"))
    options["symmetry_energy"] = [SymmetryEnergy(**x) for x in options.get("symmetry_energy", ())]
    return Observations.restore(
        tuple(Observation(**row) for row in json.loads(file["observations"][()])),
        tuple(json.loads(file.attrs["notes"])),
        {stored.attrs["name"]: _read_pdf(stored) for stored in stars},
        _read_mergers(file),
        PressureBand(*file["pressure_band"][:]) if "pressure_band" in file else None,
        bool(file.attrs.get("pqcd", False)),
        **options,
    )
