"""Nucleonic matter in the metamodel of Margueron, Casali & Gulminelli (2018), PRC 97, 025805.

With x = (n - n_sat) / (3 n_sat) and the asymmetry d = (n_n - n_p) / n, the energy per nucleon is

    e = (t/2) (n/n_sat)^(2/3) [(1 + d)^(5/3) + (1 - d)^(5/3)] + sum_a (s_a + y_a d^2) u_a x^a / a!
    u_a = 1 - (-3x)^(5 - a) exp(-b n/n_sat),    b = 17 + 25 d^2,    a = 0 to 4

The corrections of all five u_a are multiples of x^5, whose coefficient is stored as a sixth.
"""

import math
from collections.abc import Mapping

import numpy as np

from eos_tov.compiled import device_function, kernel
from eos_tov.eos.nodes import MatterNodes
from eos_tov.units import HBAR_C, NEUTRON_MASS, SATURATION_DENSITY

SYMMETRIC_PARAMETERS = ("e_sat", "k_sat", "q_sat", "z_sat")
SYMMETRY_PARAMETERS = ("e_sym", "l_sym", "k_sym", "q_sym", "z_sym")

_PROTON_MASS = 938.2720882  # MeV
_MASS_DIFFERENCE = NEUTRON_MASS - _PROTON_MASS
_FERMI_MOMENTUM = HBAR_C * (1.5 * math.pi**2 * SATURATION_DENSITY) ** (1 / 3)
_KINETIC_ENERGY = 0.6 * _FERMI_MOMENTUM**2 / (NEUTRON_MASS + _PROTON_MASS)  # t
_KINETIC_DERIVATIVES = _KINETIC_ENERGY * np.array([1.0, 2.0, -2.0, 8.0, -56.0])  # by x
_FACTORIALS = np.array([1.0, 1.0, 2.0, 6.0, 24.0])
_DAMPING, _ASYMMETRY_DAMPING = 17.0, 25.0
_CUBE_ROOT_OF_4 = 4 ** (1 / 3)


def compute_coefficients(parameters: Mapping[str, np.ndarray]) -> np.ndarray:
    """(n_eos, 2, 6): s_a / a! and y_a / a!, from (n_eos,) empirical parameters."""
    symmetric = np.insert([parameters[name] for name in SYMMETRIC_PARAMETERS], 1, 0.0, axis=0)
    empirical = np.array([symmetric, [parameters[name] for name in SYMMETRY_PARAMETERS]])
    kinetic = np.outer([1.0, _CUBE_ROOT_OF_4 - 1.0], _KINETIC_DERIVATIVES)
    taylor = (np.moveaxis(empirical, 2, 0) - kinetic) / _FACTORIALS
    correction = np.sum(taylor * (-3.0) ** np.arange(5, 0, -1), axis=2, keepdims=True)
    return np.ascontiguousarray(np.concatenate([taylor, correction], axis=2))


def compute_symmetry_energy(e_sym: np.ndarray, l_sym: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """J and L of half the second derivative in d, from those of e(n, 1) - e(n, 0)."""
    quartic = _KINETIC_ENERGY * (_CUBE_ROOT_OF_4 - 1.0 - 5.0 / 9.0)
    return e_sym - quartic, l_sym - 2.0 * quartic


@device_function
def _evaluate_quartic(c: np.ndarray, x: float) -> tuple[float, float]:
    """The value and the derivative."""
    return (
        c[0] + x * (c[1] + x * (c[2] + x * (c[3] + x * c[4]))),
        c[1] + x * (2.0 * c[2] + x * (3.0 * c[3] + x * 4.0 * c[4])),
    )


@device_function
def compute_energy(
    coefficients: np.ndarray, density_root: float, proton_root: float
) -> tuple[float, float, float]:
    """e, de/dd and n de/dn, at the cube roots of n / n_sat and of the proton fraction."""
    u, d = density_root**3, 1.0 - 2.0 * proton_root**3
    x, scale = (u - 1.0) / 3.0, 0.5 * _KINETIC_ENERGY * density_root**2
    neutrons, protons = (1.0 + d) ** (2.0 / 3.0), _CUBE_ROOT_OF_4 * proton_root**2
    kinetic = scale * ((1.0 + d) * neutrons + (1.0 - d) * protons)
    s, s_slope = _evaluate_quartic(coefficients[0], x)
    y, y_slope = _evaluate_quartic(coefficients[1], x)
    b, c = _DAMPING + _ASYMMETRY_DAMPING * d * d, coefficients[0, 5] + coefficients[1, 5] * d * d
    damping = x**4 * math.exp(-b * u)
    by_asymmetry = y - x * damping * (coefficients[1, 5] - _ASYMMETRY_DAMPING * u * c)
    by_x = s_slope + y_slope * d * d - c * damping * (5.0 - 3.0 * b * x)
    return (
        kinetic + s + y * d * d - c * x * damping,
        5.0 / 3.0 * scale * (neutrons - protons) + 2.0 * d * by_asymmetry,
        2.0 / 3.0 * kinetic + u / 3.0 * by_x,
    )


@kernel
def fill_energies(
    coefficients: np.ndarray, density: np.ndarray, asymmetry: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(out)):
        roots = (density[i] / SATURATION_DENSITY) ** (1 / 3), (0.5 - 0.5 * asymmetry[i]) ** (1 / 3)
        out[i] = compute_energy(coefficients[i], *roots)[0]


@kernel
def fill_equilibrium_nodes(
    coefficients: np.ndarray, nodes: MatterNodes, symmetry_energy: np.ndarray
) -> None:
    """Beta equilibrium with massless electrons at `nodes.density`: 2 de/dd + m_n - m_p = mu_e.

    That minimizes the energy, so P = n^2 de/dn holds at fixed and at equilibrium composition alike.
    """
    for eos in range(len(coefficients)):
        c, root = coefficients[eos], 0.3  # the cube root of the proton fraction
        for i, density in enumerate(nodes.density[eos]):
            density_root = (density / SATURATION_DENSITY) ** (1 / 3)
            fermi = 2 ** (1 / 3) * _FERMI_MOMENTUM * density_root  # mu_e / root
            kinetic = _KINETIC_ENERGY * density_root**2
            y = _evaluate_quartic(c[1], (density / SATURATION_DENSITY - 1.0) / 3.0)[0]
            symmetry_energy[eos, i] = y + (_CUBE_ROOT_OF_4 - 1.0) * kinetic
            step = energy = slope = 0.0
            for _ in range(30):  # Newton's method; the derivative takes d near 1 and u_a = 1
                energy, by_asymmetry, slope = compute_energy(c, density_root, root)
                protons, neutrons = 10.0 / 3.0 * _CUBE_ROOT_OF_4 * kinetic, 5.4 * kinetic
                derivative = fermi + root * (protons + root * (neutrons + 24.0 * y))
                step = (2.0 * by_asymmetry + _MASS_DIFFERENCE - fermi * root) / derivative
                if not abs(step) > 1e-9:
                    break
                root = min(max(root + step, 0.0), 1.0)
            fraction = root**3 if abs(step) <= 1e-9 else math.nan
            energy += fraction * (0.75 * fermi * root - _MASS_DIFFERENCE)
            pressure_per_baryon = slope + 0.25 * fraction * fermi * root
            nodes.pressure[eos, i] = density * pressure_per_baryon
            nodes.chemical_potential[eos, i] = NEUTRON_MASS + energy + pressure_per_baryon
