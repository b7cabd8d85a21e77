"""How many coefficients the data can bear."""

from ..model.fit import PER_PARAMETER, Fit
from ..text import count


def room_note(fit: Fit) -> str:
    """How many coefficients the data can bear, and how many the model has."""
    (supply, what), used = fit.supply, f"It has {fit.df_model}."
    if supply > fit.n:
        return (
            f"The {supply:,} events lie in only {count(fit.n, 'row')}. If a row is one person, that leaves "
            f"room for about {count(fit.n // PER_PARAMETER, 'coefficient')}, at {PER_PARAMETER} rows each. "
            f"Rows that are cells of a table can bear more, but never as many as there are rows. {used}"
        )
    return (
        f"With {supply:,} {what} the model has room for about "
        f"{count(supply // PER_PARAMETER, 'coefficient')}, at {PER_PARAMETER} {what} each. {used}"
    )
