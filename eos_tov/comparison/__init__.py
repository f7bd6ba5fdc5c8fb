"""The evidence of priors and fixed EoSs on one set of data, and their Bayes factors."""
