"""The likelihood of an EoS: one module for each kind of term, and the mass priors."""
