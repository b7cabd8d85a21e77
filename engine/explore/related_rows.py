"""Describing rows that belong together. `people` and `sets` number each row's from 0."""

import numpy as np

from ..arrays import Floats, Ints


def shares_of_people(people: Ints, weights: Floats) -> Floats:
    """Each row's share of its person, who counts once in all."""
    totals = np.bincount(people, weights)[people]
    return np.divide(weights, totals, out=np.zeros(len(people)), where=totals > 0)


def means_of_people(people: Ints, shares: Floats, values: Floats) -> Floats:
    """Of those who have a value. Means that differ only by rounding are made equal, or a schedule that
    everyone shares would seem to differ between groups."""
    known = shares > 0
    means = np.bincount(people, shares * values)[np.unique(people[known])].astype(float)
    return means.round(11 - int(np.log10(np.abs(values).max(initial=0) or 1)))


def matching_weights(first: Ints, second: Ints) -> tuple[Floats, Floats]:
    """For the rows of two groups, given by their sets: weights under which both groups have the same total
    in each set, n₁n₂/(n₁ + n₂) as in Mantel and Haenszel's. Means then differ only by what differs within
    sets."""
    size = max(first.max(initial=0), second.max(initial=0)) + 1
    ones, others = np.bincount(first, minlength=size), np.bincount(second, minlength=size)
    both = np.maximum(ones + others, 1)
    return (others / both)[first], (ones / both)[second]
