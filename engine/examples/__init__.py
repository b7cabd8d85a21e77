"""Public datasets that ship with Covary, each with a finished analysis."""

from ..data.dataset import Dataset
from ..errors import CovaryError
from ..text import listing
from .catalogue import EXAMPLES
from .designs import DESIGN_EXAMPLES

__all__ = ["DESIGN_EXAMPLES", "EXAMPLES", "example"]


def example(name: str) -> Dataset:
    """The data of one of the `EXAMPLES`, with labels and units."""
    if name not in EXAMPLES:
        raise CovaryError(f"There is no example named {name}. Choose {listing(EXAMPLES, word='or')}.")
    return EXAMPLES[name].data
