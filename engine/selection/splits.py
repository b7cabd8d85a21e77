"""Where a tree splits its rows, as scikit-learn finds it.

`ranks` is (predictors, rows). A split minimises the squared error or Poisson deviance of y/exposure, with
the exposure as weight. Node k has the children 2k + 1 and 2k + 2; rows above its cut go to the second.
"""

from dataclasses import dataclass, field

import numpy as np

from ..arrays import Floats, Ints

DEEPEST = 5
NODES = 2 ** (DEEPEST + 1) - 1
SMALLEST_LEAF, SMALLEST_SPLIT = 7, 20  # as in R's rpart


@dataclass(frozen=True, eq=False)
class Splits:
    """Each node's predictor and cut. Where there is no split the cut is infinite."""

    predictor: Ints = field(default_factory=lambda: np.zeros(NODES, np.intp))
    cut: Floats = field(default_factory=lambda: np.full(NODES, np.inf))

    def ends(self, ranks: Ints) -> Ints:
        """The node at the greatest depth that each row comes to, taking first children below a leaf."""
        rows, node = np.arange(ranks.shape[1]), np.zeros(ranks.shape[1], np.intp)
        starts = self.predictor * len(rows)
        for _ in range(DEEPEST):
            node = 2 * node + 1 + (ranks.take(starts[node] + rows) > self.cut[node])
        return node


def merits(totals: Floats, sizes: Floats, poisson: bool) -> tuple[Floats, Floats]:
    """Each node's prediction, and what it takes off the node's error, but for constants. The root is first.

    As in rpart, a rate is shrunk towards the root's by one event, so that no leaf rules events out.
    """
    if not poisson:
        return totals / sizes, totals**2 / sizes
    rates = (totals + 1) / (sizes + sizes[0] / totals[0])
    return rates, totals * np.log(rates) - sizes * rates


def best_splits(ranks: Ints, y: Floats, exposure: Floats, poisson: bool) -> Splits:
    from sklearn.tree import DecisionTreeRegressor

    model = DecisionTreeRegressor(
        criterion="poisson" if poisson else "squared_error",
        max_depth=DEEPEST,
        min_samples_leaf=SMALLEST_LEAF,
        min_samples_split=SMALLEST_SPLIT,
        random_state=0,
    )
    # scikit-learn takes a small impurity for none, whatever the units, and refuses a child without events.
    values = y / exposure
    values = values / (y.sum() / exposure.sum()) + 1e-9 if poisson else values / (values.std() or 1)
    nodes, splits = model.fit(ranks.T.astype(np.float32), values, exposure / exposure.mean()).tree_, Splits()
    places = {0: 0}
    for theirs in np.flatnonzero(nodes.children_left >= 0).tolist():  # parents come before their children
        node = places[theirs]
        splits.predictor[node], splits.cut[node] = nodes.feature[theirs], nodes.threshold[theirs]
        places |= {nodes.children_left[theirs]: 2 * node + 1, nodes.children_right[theirs]: 2 * node + 2}
    return splits
