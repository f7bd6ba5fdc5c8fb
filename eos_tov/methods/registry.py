"""The methods by name."""

from collections.abc import Sequence
from typing import Protocol

from eos_tov.io.atomic import PathLike
from eos_tov.methods import network, paper, posterior
from eos_tov.methods.base import Problem, Samples
from eos_tov.progress import Progress


class Method(Protocol):
    """A module with these functions."""

    def check_problem(self, problem: Problem, emulator: PathLike | None) -> None:
        """Refuse what the method cannot fit, before any work."""

    def run_method(
        self, problems: Sequence[Problem], emulator: PathLike | None, progress: Progress
    ) -> list[Samples]:
        """The problems differ only in their observations and seeds."""


METHODS: dict[str, Method] = {"network": network, "posterior": posterior, "paper": paper}
