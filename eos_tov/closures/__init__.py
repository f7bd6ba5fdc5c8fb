"""Closure tests: mocks of known EoSs, and how often the bands of their fits hold the truth."""
