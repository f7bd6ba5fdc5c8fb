"""Priors over equations of state: one module for each family, for datasets and fits alike."""
