"""A format is identified by its content, and gives the same labelled columns as any other."""

import gzip
import io
import json
import zipfile

import h5py
import numpy as np
import pytest

import eos_tov as et
from eos_tov.io.columns import Vocabulary
from eos_tov.io.content import Limits
from eos_tov.io.table import open_table
from eos_tov.io.units import ENERGY_UNITS

COLUMNS = {"x": [1.5, 2.5, 3.5, 4.5], "y [10³³ dyn/cm²]": [0.25, 0.5, 0.75, 1.25]}
ROWS = [list(COLUMNS), *zip(*COLUMNS.values(), strict=True)]
TEXT = "".join("{},{}\n".format(*row) for row in ROWS)


def build_workbook(rows):
    """The smallest .xlsx archive, with one sheet."""
    cells = "".join(
        "<row>"
        + "".join(
            f'<c t="inlineStr"><is><t>{x}</t></is></c>'
            if isinstance(x, str)
            else f"<c><v>{x}</v></c>"
            for x in row
        )
        + "</row>"
        for row in rows
    )
    relation = '<Relationships><Relationship Id="r" Type="{}" Target="{}"/></Relationships>'
    schema = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in {
            "_rels/.rels": relation.format(f"{schema}/officeDocument", "xl/workbook.xml"),
            "xl/_rels/workbook.xml.rels": relation.format(
                f"{schema}/worksheet", "worksheets/s.xml"
            ),
            "xl/workbook.xml": '<workbook><sheets><sheet name="s" r:id="r"/></sheets></workbook>',
            "xl/worksheets/s.xml": f"<worksheet><sheetData>{cells}</sheetData></worksheet>",
        }.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def build_npz():
    np.savez(buffer := io.BytesIO(), **COLUMNS)
    return buffer.getvalue()


def build_hdf5():
    with h5py.File(buffer := io.BytesIO(), "w") as file:
        file["table"] = np.rec.fromarrays(list(COLUMNS.values()), names=list(COLUMNS))
    return buffer.getvalue()


ENCODERS = {
    **{name: lambda name=name: TEXT.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
    "gzip": lambda: gzip.compress(TEXT.encode()),
    "json": lambda: json.dumps(COLUMNS).encode(),
    "records": lambda: json.dumps([dict(zip(COLUMNS, x, strict=True)) for x in ROWS[1:]]).encode(),
    "xlsx": lambda: build_workbook(ROWS),
    "npz": build_npz,
    "hdf5": build_hdf5,
}


@pytest.mark.parametrize("encoder", ENCODERS)
def test_every_format_under_a_misleading_suffix(tmp_path, encoder):
    (path := tmp_path / "table.csv").write_bytes(ENCODERS[encoder]())
    with open_table(path, Vocabulary({"x": "x", "y": "y"}), Limits(10**6, 10), min) as table:
        assert [column.quantity for column in table.columns] == ["x", "y"]
        assert table.columns[1].get_factor(ENERGY_UNITS) == pytest.approx(0.6241509)
        assert [table.read_numbers(index).tolist() for index in (0, 1)] == list(COLUMNS.values())


def test_an_observation_list_in_a_workbook(tmp_path):
    rows = [["Pulsars"], ["name", "mass", "mass_err"], ["A", 1.4, 0.1], ["B", "2.08 ± 0.07"]]
    (tmp_path / "list.xlsx").write_bytes(build_workbook(rows))
    expected = et.Observation("A", 1.4, 0.1, 0.1), et.Observation("B", 2.08, 0.07, 0.07)
    assert et.load_observations(tmp_path / "list.xlsx").rows == expected
