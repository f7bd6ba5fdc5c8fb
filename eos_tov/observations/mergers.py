"""A binary neutron-star merger, and the relations between its parameters."""

from typing import Any, NamedTuple

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.observations.pdf import GriddedPdf
from eos_tov.observations.row_kinds import ErrorBar, split_error_bar

MASS_RANGE = (0.5, 3.0)  # Msun: of a neutron star's median
MAX_CHIRP_MASS_ERROR = 0.05  # relative
_HUBBLE_DISTANCE, _OMEGA_MATTER = 299792.458 / 67.74, 0.3075  # Mpc; Planck 2015, as LIGO uses


class Merger(NamedTuple):
    """Source-frame masses in Msun, and q = m2/m1. Errors reach the 16% and 84% quantiles.

    The likelihood is `density`, or else that of the error bars. A density is over q, Lambda1 and
    Lambda2, or with `is_ridge` over q and the coordinates of `convert_to_ridge`.
    """

    name: str
    chirp_mass: float
    chirp_mass_err: float
    mass_ratio: float  # the median, as is the next
    lambda_tilde: float
    lambda_tilde_err_minus: float
    lambda_tilde_err_plus: float
    density: GriddedPdf | None = None
    mass_ratio_err: float | None = None  # the lower error, if the next is given
    mass_ratio_err_plus: float | None = None
    is_ridge: bool = False

    @classmethod
    def from_errors(
        cls,
        name: str,
        *,
        chirp_mass: float,
        mass_ratio: float,
        mass_ratio_err: ErrorBar,
        lambda_tilde: float,
        lambda_tilde_err: ErrorBar,
        chirp_mass_err: float = 0.0,
    ) -> "Merger":
        """Each error is one sigma: a number, or a pair (minus, plus)."""
        tidal = lambda_tilde, *split_error_bar(lambda_tilde_err)
        errors = split_error_bar(mass_ratio_err)
        return cls._make(
            [name, chirp_mass, chirp_mass_err, mass_ratio, *tidal, None, *errors, False]
        )

    @property
    def mass_ratio_errors(self) -> tuple[Any, Any]:
        return self.mass_ratio_err, self.mass_ratio_err_plus or self.mass_ratio_err

    def __eq__(self, other: object) -> bool:
        """Of the numbers, which summarize any density."""
        return isinstance(other, Merger) and (self[:7], self[8:]) == (other[:7], other[8:])

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self[:7])

    def __repr__(self) -> str:
        return (
            f"<Merger {self.name!r}: chirp mass {self.chirp_mass} Msun, q {self.mass_ratio}, "
            f"Lambda-tilde {self.lambda_tilde}>"
        )


def compute_component_masses(chirp_mass: Any, q: Any) -> tuple[Any, Any]:
    primary = chirp_mass * (1 + q) ** 0.2 / q**0.6
    return primary, q * primary


@device_function
def compute_tidal_weights(q: Any) -> tuple[Any, Any]:
    """Of Lambda1 and Lambda2 in Lambda-tilde."""
    scale = 16 / 13 / (1 + q) ** 5
    return scale * (1 + 12 * q), scale * (q + 12) * q**4


@device_function
def compute_lambda_tilde(q: Any, lambda1: Any, lambda2: Any) -> Any:
    a, b = compute_tidal_weights(q)
    return a * lambda1 + b * lambda2


@device_function
def convert_to_ridge(q: Any, lambda1: Any, lambda2: Any) -> tuple[Any, Any, Any]:
    """Lambda-tilde, the heavier star's fraction of it, and the Jacobian of those two.

    A loud merger fixes the first and hardly the second, so its ridge lies along an axis.
    """
    a, b = compute_tidal_weights(q)
    lambda_tilde = a * lambda1 + b * lambda2 + 1e-30
    return lambda_tilde, a * lambda1 / lambda_tilde, a * b / lambda_tilde


def compute_component_lambdas(q: Any, lambda_tilde: Any, delta_lambda_tilde: Any) -> np.ndarray:
    """Inverts equations 5 and 6 of Wade et al. (2014), PRD 89, 103012."""
    eta, asymmetry = q / (1 + q) ** 2, (1 - q) / (1 + q)
    a = 8 / 13 * (1 + 7 * eta - 31 * eta**2)
    b = 8 / 13 * asymmetry * (1 + 9 * eta - 11 * eta**2)
    c = asymmetry * (1 - (13272 * eta - 8944 * eta**2) / 1319) / 2
    d = (1 - (15910 * eta - 32850 * eta**2 - 3380 * eta**3) / 1319) / 2
    total = (d * lambda_tilde - b * delta_lambda_tilde) / (a * d - b * c)
    difference = (a * delta_lambda_tilde - c * lambda_tilde) / (a * d - b * c)
    return np.array([total + difference, total - difference]) / 2


def compute_redshift(distance: Any) -> np.ndarray:
    """Of luminosity distances in Mpc, in a flat universe."""
    z, step = np.linspace(0, 10, 20_001, retstep=True)
    inverse_hubble = (_OMEGA_MATTER * (1 + z[1:] - step / 2) ** 3 + 1 - _OMEGA_MATTER) ** -0.5
    comoving = _HUBBLE_DISTANCE * np.append(0, np.cumsum(inverse_hubble) * step)
    return np.interp(distance, (1 + z) * comoving, z)
