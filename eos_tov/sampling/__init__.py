"""Importance sampling, SMC and MCMC under a unit Gaussian prior, and their diagnostics."""
