"""The one exception Covary raises on purpose."""

from typing import Literal

WayOut = Literal[
    "remove",  # take the column out of the model
    "unshape",  # enter the column as it is
    "as_factor",  # enter a numeric column as categories
    "shift",  # add a constant before the logarithm
    "merge_levels",  # merge the column's levels
    "drop_products",  # remove the interactions that hold the column
    "classical_errors",  # return to the usual standard errors
    "one_person",  # take each row as one person, without counts
    "complete_cases",  # stop imputing
    "firth",  # fit a logistic model with Firth's penalty
    "no_firth",  # fit without that penalty
    "ordinal",  # model the outcome's values as ordered categories
    "suggested_family",  # use the family that suits the outcome
]


class CovaryError(ValueError):
    """A refusal. Its message gives the problem, the variable and count, then what to do.

    `ways_out` names the changes to the model that may get past it; they act on `column`.
    """

    def __init__(self, message: str, *, column: str | None = None, ways_out: tuple[WayOut, ...] = ()) -> None:
        super().__init__(message)
        self.column = column
        self.ways_out = ways_out
