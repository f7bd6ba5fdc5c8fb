"""Constants. Public units are Msun, km, fm^-3 and MeV/fm^3."""

import math

SOLAR_MASS_KM = 1.476625038  # G Msun / c^2
BARYON_MASS_G = 1.66e-24
SATURATION_DENSITY = 0.16  # fm^-3

_LIGHT_SPEED = 2.99792458e10  # cm/s
_GRAVITATION = 6.67430e-8  # cm^3 / (g s^2), CODATA 2018
_MEV = 1.602176634e-6  # erg

# Multiply by these to get public units.
DYN_CM2 = 1e-39 / _MEV  # a pressure, to MeV/fm^3
G_CM3 = _LIGHT_SPEED**2 * DYN_CM2  # an energy density over c^2, to MeV/fm^3
REST_MASS_G_CM3 = 1e-39 / BARYON_MASS_G  # a rest-mass density, to fm^-3
PER_KM2 = _LIGHT_SPEED**4 / _GRAVITATION * 1e-10 * DYN_CM2  # a geometric pressure, to MeV/fm^3
MSUN_KM2_IN_G_CM2 = SOLAR_MASS_KM * 1e15 * _LIGHT_SPEED**2 / _GRAVITATION  # a moment of inertia

BARYON_MASS = G_CM3 / REST_MASS_G_CM3  # MeV
NEUTRON_MASS = 939.5654205  # MeV
HBAR_C = 197.3269804  # MeV fm

# The solver's unit of length, in which 4 pi G/c^4 times 1 MeV/fm^3 is one.
SOLVER_LENGTH_KM = math.sqrt(PER_KM2 / (4 * math.pi))
