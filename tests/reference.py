"""A slow, obvious solver that shares no code or variables with the package.

It integrates the textbook equations for P, m and Hinderer's y with SciPy, in km and G = c = 1.
"""

from typing import NamedTuple

import numpy as np
from scipy.integrate import solve_ivp

MSUN_KM = 1.476625038
MEV_FM3 = 1.602176634e32 * 6.67430e-11 / 299792458.0**4 * 1e6  # in km^-2
BARYON_MEV = 1.66e-27 * 299792458.0**2 / 1.602176634e-13
SLY = (34.384, 3.005, 2.988, 2.851)


class Layer(NamedTuple):
    """Matter down to the pressure `bottom`: `state(P)` gives eps and d eps/dP, in MeV/fm^3."""

    bottom: float
    state: object


def compute_polytrope_energy(n, n0, p0, e0, gamma):
    """Equations 3.3 and 3.4 of Soma et al. (2022)."""
    if gamma == 1:
        return (e0 / n0 + p0 / n0 * np.log(n / n0)) * n
    return (e0 / n0 - p0 / ((gamma - 1) * n0)) * n + p0 * (n / n0) ** gamma / (gamma - 1)


def polytrope_layer(bottom, n0, p0, e0, gamma):
    def state(p):
        energy = compute_polytrope_energy(n0 * (p / p0) ** (1 / gamma), n0, p0, e0, gamma)
        return energy, (energy + p) / (gamma * p)

    return Layer(bottom, state)


def polytrope_layers(gammas, breaks, first_density, first_pressure):
    """From the surface inward. The first polytrope passes through the given point."""
    n, p = first_density, first_pressure
    e = BARYON_MEV * n + p / (gammas[0] - 1)
    layers = [polytrope_layer(0.0, n, p, e, gammas[0])]
    for below, gamma, edge in zip(gammas[:-1], gammas[1:], breaks, strict=True):
        n, p, e = edge, p * (edge / n) ** below, compute_polytrope_energy(edge, n, p, e, below)
        layers.append(polytrope_layer(p, n, p, e, gamma))
    return layers


def linear_layer(bottom, energy, cs2):
    return Layer(bottom, lambda p: (energy + (p - bottom) / cs2, 1 / cs2))


def compute_love_number(c, y):
    """Hinderer (2008), with its erratum."""
    shell = (1 - 2 * c) ** 2 * (2 - y + 2 * c * (y - 1))
    denominator = (
        2 * c * (6 - 3 * y + 3 * c * (5 * y - 8))
        + 4 * c**3 * (13 - 11 * y + c * (3 * y - 2) + 2 * c**2 * (1 + y))
        + 3 * shell * np.log(1 - 2 * c)
    )
    return 8 / 5 * c**5 * shell / denominator


def _compute_rhs(log_p, star, layer):
    r, m, y = star
    e, inverse_cs2 = layer.state(np.exp(log_p))
    p, e = np.exp(log_p) * MEV_FM3, e * MEV_FM3
    metric = 1 / (1 - 2 * m / r)
    gravity = (m + 4 * np.pi * r**3 * p) * metric / r**2
    q = 4 * np.pi * metric * (5 * e + 9 * p + (e + p) * inverse_cs2) - 6 * metric / r**2
    dy = (
        -(y * y + y * metric * (1 + 4 * np.pi * r * r * (p - e)) + r * r * (q - 4 * gravity**2)) / r
    )
    return np.array([1, 4 * np.pi * r * r * e, dy]) * -p / ((e + p) * gravity)


def reference_star(layers, central_pressure):
    """Mass, radius and Lambda."""
    interior_layers = [layer for layer in layers if layer.bottom < central_pressure][::-1]
    p, e = central_pressure * MEV_FM3, interior_layers[0].state(central_pressure)[0] * MEV_FM3
    offset = 1e-8
    r = np.sqrt(offset * p / (2 * np.pi * (e + p) * (e / 3 + p)))
    star, log_p = np.array([r, 4 / 3 * np.pi * e * r**3, 2.0]), np.log(central_pressure) - offset
    for layer, outer in zip(interior_layers, [*interior_layers[1:], None], strict=True):
        edge = layer.bottom or central_pressure * 1e-36
        options = {"method": "DOP853", "rtol": 1e-12, "atol": 1e-30, "args": (layer,)}
        star = solve_ivp(_compute_rhs, (log_p, np.log(edge)), star, **options).y[:, -1]
        log_p, (r, m, _) = np.log(edge), star
        jump = layer.state(edge)[0] - (outer.state(edge)[0] if outer else 0)
        star[2] -= jump * MEV_FM3 / (m / (4 * np.pi * r**3) + edge * MEV_FM3)
    r, m, y = star
    return m / MSUN_KM, r, 2 / 3 * compute_love_number(m / r, y) * (r / m) ** 5
