"""Finds the tables among the arrays of an HDF5, NumPy or JSON file. Nothing is unpickled."""

import io
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

Arrays = dict[str, Any]  # by path; h5py datasets are read only on demand


_ESCAPED_SLASH = "\0"  # in a key such as "P [MeV/fm^3]", where it separates no groups


class ArrayTable(NamedTuple):
    headings: list[str]
    row_count: int
    get_column: Callable[[int], Any]
    siblings: tuple[tuple[str, Any], ...] = ()  # arrays of the same length, such as weights


def list_npz_arrays(data: bytes) -> Arrays:
    arrays = {}
    with np.load(io.BytesIO(data), allow_pickle=False) as file:
        for key in file:
            try:
                arrays[key.replace("/", _ESCAPED_SLASH)] = np.asarray(file[key])
            except ValueError as error:
                if "allow_pickle" not in str(error):  # pickled metadata is skipped
                    raise
    return arrays


def list_hdf5_arrays(file: Any) -> Arrays:
    arrays = {}

    def add_dataset(path: str, item: Any) -> None:
        # External and virtual datasets would read other files.
        if getattr(item, "shape", None) and not (item.external or item.is_virtual):
            arrays[path] = item

    file.visititems(add_dataset)
    return arrays


def list_json_arrays(content: Any, path: str = "") -> Arrays:
    if isinstance(content, dict):
        if content.keys() & {"__dataframe__", "__array__"}:  # bilby's wrappers
            return list_json_arrays(content.get("content"), path)
        paths = (f"{path}/{key.replace('/', _ESCAPED_SLASH)}".lstrip("/") for key in content)
        members = map(list_json_arrays, content.values(), paths)
        return {name: array for arrays in members for name, array in arrays.items()}
    if not isinstance(content, list) or not content:
        return {}
    if all(isinstance(record, dict) for record in content):
        if "__complex__" in content[0]:
            return {}
        return list_json_arrays({key: [x.get(key) for x in content] for key in content[0]}, path)
    try:
        return {path: np.array(content, dtype=str if isinstance(content[0], str) else float)}
    except (ValueError, TypeError):  # ragged metadata
        return {}


def _build_grid_table(name: str, values: Any, axes: Arrays) -> ArrayTable:
    def get_column(index: int) -> np.ndarray:
        nodes = np.meshgrid(*(axis[:] for axis in axes.values()), indexing="ij")
        return [*nodes, values[:]][index].ravel()

    is_likelihood = not any(word in name.lower() for word in ("log", "ln", "chi"))
    return ArrayTable([*axes, "likelihood" if is_likelihood else name], values.size, get_column)


def _build_array_table(path: str, array: Any, groups: dict[str, Arrays]) -> ArrayTable:
    if fields := array.dtype.names:
        return ArrayTable(list(fields), len(array), lambda index: array[fields[index]])
    group, _, name = path.rpartition("/")
    vectors = groups.get(group, {})
    # O2scl's table3d keeps its values one group below its axes.
    o2scl: Arrays = {
        key: groups.get(group.rpartition("/")[0], {}).get(key) for key in ("xval", "yval")
    }
    matches = [[key for key, x in vectors.items() if len(x) == size] for size in array.shape]
    axes = {keys[0]: vectors[keys[0]] for keys in matches if len(keys) == 1}
    for candidate in (o2scl, axes):
        is_numeric = all(x is not None and x.dtype.kind == "f" for x in candidate.values())
        if is_numeric and tuple(map(len, candidate.values())) == array.shape:
            return _build_grid_table(name, array, candidate)
    names = vectors.get("parameter_names", ())  # PESummary's
    headings = list(map(convert_to_text, names[:] if len(names) == array.shape[1] else ()))
    return ArrayTable(headings or [""] * array.shape[1], len(array), lambda index: array[:, index])


def convert_to_text(value: Any) -> str:
    return (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()


def find_tables(arrays: Arrays) -> dict[str, ArrayTable]:
    """Each 2-D or structured array is a table, and so are the other 1-D arrays of one group."""
    groups: dict[str, Arrays] = defaultdict(dict)
    matrices = {}
    for path, array in arrays.items():
        if array.ndim == 2 or (array.ndim == 1 and array.dtype.names):
            matrices[path] = array
        elif array.ndim == 1:
            group, _, name = path.rpartition("/")
            groups[group][name.replace(_ESCAPED_SLASH, "/")] = array
    tables = {path: _build_array_table(path, array, groups) for path, array in matrices.items()}
    for group, vectors in groups.items():
        row_count = max(map(len, vectors.values()))
        numeric_count = sum(x.dtype.kind in "fiu" for x in vectors.values())
        accompanies_matrix = "xval" in vectors or any(
            path.rpartition("/")[0] == group and row_count in array.shape
            for path, array in matrices.items()
        )
        if numeric_count > 1 and not accompanies_matrix:
            tables[group] = ArrayTable([*vectors], row_count, [*vectors.values()].__getitem__)
    for path, table in tables.items():
        vectors = groups.get(path.rpartition("/")[0], {}) if path else {}
        siblings = tuple((k, x) for k, x in vectors.items() if len(x) == table.row_count)
        tables[path] = table._replace(siblings=siblings)
    return tables
