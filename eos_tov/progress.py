"""How long jobs tell their caller how far they are."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the name of a stage, the work done, and the work in all (0 if unknown)."""


def ignore_progress(stage: str, done: int, total: int) -> None:
    """Report to nobody."""
