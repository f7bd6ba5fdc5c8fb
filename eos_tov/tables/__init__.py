"""Equations of state that users bring: by name, as a file, or as arrays."""
