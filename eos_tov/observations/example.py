"""The example file, for users who have no clone."""

from importlib.resources import files

from eos_tov.io.atomic import PathLike, write_atomically


def save_example(path: PathLike, *, force: bool = False) -> None:
    """Write an observation file of four NICER pulsars and one heavy pulsar."""
    with write_atomically(path, force=force) as scratch:
        scratch.write_bytes(files("eos_tov.examples").joinpath("obs.csv").read_bytes())
