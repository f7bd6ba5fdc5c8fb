"""Derivatives of the stars by the latent of a prior: the adjoint of the solver."""
