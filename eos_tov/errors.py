"""The errors that eos-tov raises on purpose. Each message names a cause and a remedy."""


class EosTovError(Exception):
    """The work could not be done."""


class InputError(EosTovError, ValueError):
    """A file or an argument is wrong."""


class NoSuchStarError(InputError):
    """The equation of state has no single stable star of the mass that was asked for."""


def require(condition: object, message: str) -> None:
    """Raise InputError unless the condition holds."""
    if not condition:
        raise InputError(message)
