"""Weighted sums of squares and products, where most of a fit's time goes."""

from functools import cache

import numpy as np

from ..arrays import Floats, Ints, slabs

_MOST_PRODUCTS = 1 << 22


def weighted_gram(matrix: Floats, weights: Floats | None = None, products: Floats | None = None) -> Floats:
    """XᵀWX for each row of `weights`, without a temporary the size of X. Many weightings go faster with the
    matrix's `column_products`."""
    rows, width = matrix.shape
    if weights is None:
        return (matrix.T @ matrix)[None]
    if products is not None:
        return (weights @ products).take(_pair_places(width), axis=1)
    result = np.zeros((len(weights), width, width))
    roots = width > 10 and weights.min(initial=0) >= 0  # a matrix times itself takes half the arithmetic
    for part in slabs(rows, min(width, 512)):
        block = matrix[part].T
        for total, share in zip(result, weights[:, part], strict=True):
            scaled = block * (np.sqrt(share) if roots else share)
            total += scaled @ (scaled if roots else block).T
    return result


def quadratic_forms(matrix: Floats, metrics: Floats, products: Floats | None = None) -> Floats:
    """xᵀMx for each symmetric M and each row x, (metrics, rows)."""
    if products is not None:
        left, right = _pairs(matrix.shape[1])
        return (metrics[:, left, right] * (1 + (left != right))) @ products.T
    result = np.empty((len(metrics), len(matrix)))
    for part in slabs(*matrix.shape):
        block = matrix[part].T
        result[:, part] = [np.einsum("ji,ji->i", metric @ block, block) for metric in metrics]
    return result


def column_products(matrix: Floats) -> Floats | None:
    """The product of every pair of columns, unless that would take too much memory."""
    left, right = np.triu_indices(matrix.shape[1])
    return None if len(matrix) * len(left) > _MOST_PRODUCTS else (matrix.T[left] * matrix.T[right]).T


@cache
def _pairs(width: int) -> tuple[Ints, Ints]:
    return np.triu_indices(width)


@cache
def _pair_places(width: int) -> Ints:
    places, (left, right) = np.empty((width, width), np.intp), np.triu_indices(width)
    places[left, right] = places[right, left] = np.arange(len(left))
    return places
