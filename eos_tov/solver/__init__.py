"""The TOV solver: equations, step control, drivers, and sequences of stars."""
