"""Files to labelled columns, units, atomic writes and format metadata."""
