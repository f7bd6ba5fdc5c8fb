"""Measured stars: their files, their losses, and mocks."""
