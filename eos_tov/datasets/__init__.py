"""Datasets of solved equations of state, stored as HDF5."""
