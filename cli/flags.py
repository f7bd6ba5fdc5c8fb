"""Library messages name Python parameters in backticks. This rewrites them as flags."""

import re
import shlex
from collections.abc import Mapping
from contextvars import ContextVar

_PARAMETER = re.compile(r'`(\w+)(?:=(?:"([^"`]*)"|([^`"\s]+)))?`')
_DEVICE_FLAGS = {'`device="cuda"`': "--gpu", '`device="cpu"`': "no --gpu"}

# The flag of each parameter of the running command.
current_flags: ContextVar[Mapping[str, str]] = ContextVar("current_flags")


def format_for_cli(message: str) -> str:
    """`min_mass` becomes --min-mass, `force=True` --force, and `method="paper"` --method paper."""
    flags = current_flags.get({})

    def replace_parameter(match: re.Match[str]) -> str:
        name, text, literal = match.groups()
        if match[0] in _DEVICE_FLAGS and "gpu" in flags:
            return _DEVICE_FLAGS[match[0]]
        if name not in flags:
            return match[0]
        value = literal if text is None else shlex.quote(text).replace("'", '"')
        return flags[name] if value in (None, "True") else f"{flags[name]} {value}"

    return _PARAMETER.sub(replace_parameter, message)
