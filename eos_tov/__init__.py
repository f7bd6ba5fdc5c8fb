"""The equation of state of neutron-star matter, from measured masses and radii.

Units are Msun, km, fm^-3 (baryon density) and MeV/fm^3 (pressure and energy density).
"""

from importlib import import_module
from typing import Any

import lazy_loader

# The names in __init__.pyi load on first use, so that importing the package costs nothing.
_load_attribute, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("eos-tov")
    return _load_attribute(name)
