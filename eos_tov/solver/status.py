"""The outcome of solving each star."""

from enum import IntEnum


class Status(IntEnum):
    """Any status but OK comes with NaN for the star's observables."""

    OK = 0
    """Solved to the tolerance. It may still be unstable or acausal: `solve_family` tells."""
    ILL_CONDITIONED = 1
    """A small core in a vast envelope, as near the minimum mass. Raise the central density."""
    OUT_OF_RANGE = 2
    """The central density is not between zero and the end of the EoS."""
    INVALID_EOS = 3
    """This member of a batch has invalid parameters. Build it alone to see why."""
    NOT_CONVERGED = 4
    """The integration exceeded its step limit. Loosen `rtol`."""
    NO_SUCH_STAR = 5
    """The EoS has no stable star of the requested mass."""
    TWIN_STARS = 6
    """The EoS has several stable stars of the requested mass. Choose one with `twin`."""
