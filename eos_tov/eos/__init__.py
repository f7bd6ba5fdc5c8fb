"""Equations of state: one segment table, and the families that fill it."""
