"""Prediction error and the tree, against R, scikit-learn's own pruning and refits fold by fold."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from statsmodels.regression.linear_model import OLS

from engine.errors import CovaryError
from engine.examples import example
from engine.fitting import fit, refit_without
from engine.model.partial_likelihood import Cox
from engine.selection import tree as trees
from engine.selection.prediction import prediction_error
from engine.selection.subsets import best_subsets, subsets_error
from engine.selection.tree import pruned_tree
from engine.selection.validation import random_folds, random_split
from tests.support import TESTS, from_r

R, RPART = from_r("selection"), from_r("rpart")
BIRTHS = example("birthwt")


def linear_predictor(learnt, model):
    eta = model.layout.encode(model.frame) @ learnt.coefficients["estimate"].to_numpy()
    return eta if model.response.offset is None else eta + model.response.offset


def test_press_leave_one_out_and_a_split_by_column_agree_with_r():
    formula = "birth_weight ~ smoke * age + race + mother_weight + hypertension + irritability"
    found = prediction_error(fit(BIRTHS, formula), folds=1000)
    assert found["press"] == pytest.approx(R["press"], rel=1e-8)
    assert found["cv_error"] == pytest.approx(R["press"] / 189, rel=1e-8)
    logistic = prediction_error(fit(BIRTHS, "low_weight ~ smoke + race + age + mother_weight"), folds=189)
    assert (logistic.measure, logistic["cv_error"]) == (
        "Brier score",
        pytest.approx(R["leave_one_out_brier"]),
    )
    split = prediction_error(
        fit(BIRTHS, "birth_weight ~ smoke + age + mother_weight"), split_by="race", test="other"
    )
    assert split["test_error"] == pytest.approx(R["test_error"])


@pytest.mark.parametrize("family", ["poisson", "negative_binomial"])
def test_count_errors_equal_plain_refits(family):
    model = fit(example("rotterdam").frame.iloc[::10], "nodes ~ size + age + offset(log(days))", family)
    folds, total, y = random_folds(model, 4), 0, model.response.y
    for fold in range(4):
        mean = np.exp(linear_predictor(refit_without(model, model.rows[folds == fold]), model))
        total += (2 * (y * np.log(np.maximum(y, 1) / mean) - y + mean))[folds == fold].sum()
    assert prediction_error(model, 4)["cv_error"] == pytest.approx(total / model.n, rel=1e-5)


@pytest.mark.parametrize("cluster", [None, "age"])
def test_the_standard_error_is_that_of_a_mean_of_the_held_out_losses(cluster):
    model = fit(BIRTHS, "low_weight ~ smoke", cluster=cluster)
    folds, y, losses = random_folds(model), model.response.y, np.zeros(model.n)
    for fold in range(10):
        eta = linear_predictor(refit_without(model, model.rows[folds == fold]), model)
        losses[folds == fold] = ((y - 1 / (1 + np.exp(-eta))) ** 2)[folds == fold]
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": model.sample.clusters}} if cluster else {}
    mean = OLS(losses, np.ones(model.n)).fit(**robust)
    assert prediction_error(model)["cv_std_error"] == pytest.approx(mean.bse[0], rel=1e-5)


def test_cox_error_equals_plain_refits():
    model = fit(example("rotterdam").frame.iloc[::8], "Surv(days, death) ~ size + age + strata(chemo)")
    folds, total = random_folds(model, 4), 0
    for fold in range(4):
        learnt = refit_without(model, model.rows[folds == fold])
        everyone = Cox(linear_predictor(learnt, model)[:, None], model.response).log_likelihood(
            np.ones((1, 1))
        )
        total += 2 * (learnt.log_likelihood - everyone[0])
    found = prediction_error(model, 4)
    assert found["cv_error"] == pytest.approx(total / model.stats["events"], rel=1e-7)
    assert found["apparent_error"] < found["cv_error"]


def test_folds_share_out_events_and_keep_clusters_whole():
    model = fit(BIRTHS, "low_weight ~ smoke")
    assert np.ptp(np.bincount(random_folds(model), model.response.y)) <= 1
    assert (random_split(model) < 0).sum() == 126
    assert (random_folds(model, seed=2) != random_folds(model)).any()
    clustered = fit(BIRTHS, "birth_weight ~ smoke", cluster="age")
    assert (pd.Series(random_folds(clustered)).groupby(clustered.sample.clusters).nunique() == 1).all()


def test_a_level_in_one_row_is_predicted_without_its_own_outcome():
    frame = example("fev").frame.iloc[:60].assign(site=["rare"] + ["a", "b"] * 29 + ["a"])
    found = [
        prediction_error(
            fit(frame.assign(fev=frame["fev"] + shift * (frame["site"] == "rare")), "fev ~ age + site"), 60
        )
        for shift in (0, 1000, -1000)
    ]
    # The shift enters that row's squared error in full, and no other row's.
    assert found[1]["cv_error"] + found[2]["cv_error"] - 2 * found[0]["cv_error"] == pytest.approx(
        2e6 / 60, rel=1e-4
    )
    assert found[0]["cv_error"] < 1 and np.isnan(found[0]["press"])
    assert "level of site" in found[0].notes[0] and "no PRESS" in found[0].notes[1]


def rare_group(events):
    """Eight rows of sixty, of which the first few have an event."""
    rare, random = np.arange(60) < 8, np.random.default_rng(0)
    y = np.where(rare, 2 * (np.arange(60) < events), np.arange(60) % 4)
    columns = {
        "g": np.where(rare, "rare", "usual"),
        "flag": rare * 1.0,
        "dose": rare * random.uniform(1, 2, 60),
    }
    return pd.DataFrame(
        {**columns, "x": random.normal(size=60), "y": y, "any": y > 0, "t": random.random(60)}
    )


@pytest.mark.parametrize("column", ["g", "flag", "dose"])
@pytest.mark.parametrize(
    ("outcome", "family"), [("y", "poisson"), ("y", "negative_binomial"), ("Surv(t, any)", "cox")]
)
def test_an_event_that_the_rows_learnt_from_rule_out_leaves_no_deviance(outcome, family, column):
    model = fit(rare_group(1), f"{outcome} ~ x + {column}", family)
    found = prediction_error(model)
    assert np.isnan([found["cv_error"], found["cv_std_error"]]).all() and found["apparent_error"] > 0
    assert ("some values" if column == "dose" else f"a group of {column}") in found.notes[0]
    table = best_subsets(model, "cv_error", forced=["x"])
    assert table["cv_error"].isna().tolist() == [False, True] and table["best"].tolist() == [True, False]
    usual = prediction_error(fit(rare_group(8), f"{outcome} ~ x + {column}", family))
    assert np.isfinite(usual["cv_error"]) and not usual.notes


@pytest.mark.parametrize("family", ["poisson", "negative_binomial"])
def test_a_deviance_is_missing_just_where_a_fold_holds_all_of_a_levels_events(family):
    outcomes = set()
    for seed in range(45):
        random = np.random.default_rng(seed)
        g, x = random.choice(list("abc"), 60), random.normal(size=60)
        g[: random.integers(2, 9)] = "r"
        y = random.poisson(np.where(g == "r", 0.3, 1) * np.exp(x / 3))
        model = fit(pd.DataFrame({"g": g, "x": x, "y": y}), "y ~ g + x", family)
        folds = random_folds(model)[g == "r"]
        outcomes.add(ruled_out := len(set(folds[y[g == "r"] > 0])) == 1 < len(set(folds)))
        assert np.isnan(prediction_error(model)["cv_error"]) == ruled_out, seed
    assert outcomes == {True, False}


def test_a_brier_score_under_separation_is_that_of_the_groups_shares():
    model = fit(rare_group(1), "any ~ g")
    y, g, folds = pd.Series(model.response.y), model.frame["g"].to_numpy(), random_folds(model)
    shares = [y[(folds != folds[row]) & (g == g[row])].mean() for row in range(60)]
    found = prediction_error(model)
    assert found["cv_error"] == pytest.approx(((y - shares) ** 2).mean(), rel=1e-5) and not found.notes


@pytest.mark.parametrize(
    ("outcome", "criterion"),
    [*(("birth_weight", name) for name in ("bic", "press", "adjusted_r_squared")), ("low_weight", "aic")],
)
def test_the_search_is_repeated_inside_each_fold(outcome, criterion):
    model = fit(BIRTHS, f"{outcome} ~ smoke + race + age + mother_weight + visits")
    folds, total = random_folds(model, 3), 0
    for fold in range(3):
        table = best_subsets(refit_without(model, model.rows[folds == fold]), criterion)
        chosen = fit(BIRTHS, f"{outcome} ~ " + " + ".join(["1", *table["terms"][table["best"]].item()]))
        learnt = refit_without(chosen, model.rows[folds == fold])
        errors = chosen.response.y - chosen.link.mean(linear_predictor(learnt, chosen))
        total += (errors[folds == fold] ** 2).sum()
    assert subsets_error(model, criterion, folds=3)["cv_error"] == pytest.approx(total / model.n)


def test_choosing_among_noise_flatters_unless_it_is_repeated():
    flattered, honest = [], []
    for seed in range(12):
        frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(40, 13))).add_prefix("x")
        model = fit(frame, "x0 ~ .")
        errors = best_subsets(model, "cv_error", folds=5)["cv_error"]
        flattered.append(errors.min() / errors[0])
        honest.append(subsets_error(model, "cv_error", folds=5)["cv_error"] / errors[0])
    assert np.mean(flattered) < 0.97 < 1.03 < np.mean(honest)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "2 or more folds"),
        ({"split_by": "race", "test": ["green"]}, "No row analysed has race = green"),
        ({"split_by": "smoke", "test": ["no", "yes"]}, "leaves 0 rows"),
        ({"split_by": "low_weight"}, "only events or none"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(CovaryError, match=message):
        prediction_error(fit(BIRTHS, "low_weight ~ age"), **options)


@pytest.mark.parametrize(
    ("name", "formula", "kind"),
    [
        ("fev", "fev ~ age + height", DecisionTreeRegressor),
        ("whickham", "death ~ age", DecisionTreeClassifier),
    ],
)
def test_the_tree_is_one_of_scikit_learns_pruned_trees(name, formula, kind):
    model = fit(example(name), formula)
    tree, x, y = pruned_tree(model, 5), model.frame[list(model.spec.predictors)], model.response.y
    options = {"max_depth": 5, "min_samples_leaf": 7, "min_samples_split": 20, "random_state": 0}
    alphas = kind(**options).cost_complexity_pruning_path(x, y).ccp_alphas
    theirs = {
        t.get_n_leaves(): t for t in (kind(ccp_alpha=a * 1.000001, **options).fit(x, y) for a in alphas)
    }
    assert set(tree.pruning.index) <= set(theirs)
    leaves = pd.Series(y).groupby(theirs[len(tree.root.leaves)].apply(x)).agg(["size", "mean"])
    assert [leaf.rows for leaf in tree.root.leaves] == leaves["size"].tolist()
    assert [leaf.value for leaf in tree.root.leaves] == pytest.approx(leaves["mean"].tolist())
    left = tree.root.children[0]
    assert (x[left.column] <= left.cut).sum() == left.rows
    assert tree.errors.loc["regression", "cv_error"] == pytest.approx(prediction_error(model, 5)["cv_error"])


@pytest.mark.parametrize(
    ("outcome", "family", "ratio"),
    [("y", "linear", None), ("count", "negative_binomial", 4), ("Surv(time, event)", "cox", 4)],
)
def test_the_tree_finds_a_corner_that_the_regression_misses(outcome, family, ratio):
    random = np.random.default_rng(2)
    frame = pd.DataFrame({"x": random.integers(10, size=900), "g": random.choice(list("abcd"), 900)})
    corner = (frame["x"] > 4) & frame["g"].isin(["a", "c"])
    frame = frame.assign(y=3 * corner + random.normal(size=900), years=random.uniform(1, 3, 900), event=1)
    frame["count"] = random.poisson(frame["years"] * (1 + 3 * corner))
    frame["time"], frame["event"] = random.exponential(1 / (1 + 3 * corner)), random.random(900) < 0.9
    tree = pruned_tree(
        fit(frame, f"{outcome} ~ x + g" + " + offset(log(years))" * (outcome == "count"), family), 4
    )
    highest, lowest = (pick(tree.root.leaves, key=lambda leaf: leaf.value) for pick in (max, min))
    assert highest.rows == corner.sum() and len(tree.root.leaves) == 3
    assert highest.levels == ("a", "c") or (highest.cut, highest.above) == (4, True)
    assert ratio is None or highest.value / lowest.value == pytest.approx(ratio, rel=0.25)
    assert tree.errors["cv_error"].is_monotonic_increasing


def test_trees_grown_side_by_side_are_those_grown_in_turn(monkeypatch):
    model = fit(example("fev"), "fev ~ age + height + sex + smoke")
    in_turn = pruned_tree(model)
    monkeypatch.setattr("engine.selection.tree._MOST_ROWS_NESTED", 0)
    together = pruned_tree(model)
    assert together.root == in_turn.root and together.pruning.equals(in_turn.pruning)


def test_a_second_split_of_a_factor_names_only_the_levels_left():
    groups = np.tile(list("abc"), 40)
    y = np.tile([0, 30, 10], 40) + np.random.default_rng(0).normal(size=120)
    tree = pruned_tree(fit(pd.DataFrame({"y": y, "g": groups}), "y ~ g"), 4)
    assert [(leaf.levels, leaf.rows) for leaf in tree.root.leaves] == [
        (("a",), 40),
        (("c",), 40),
        (("b",), 40),
    ]


@pytest.mark.parametrize("name", RPART)
def test_count_trees_are_rparts(name):
    frame = pd.read_csv(TESTS / "selection" / "group-without-events.csv")
    frame["years"] = 1e-7 * (1 + frame["x"])
    model = fit(frame, "c ~ g + z + x" + " + offset(log(years))" * (name == "rates"), "poisson")
    tree, everything = pruned_tree(model), np.ones(model.n, bool)
    assert [(leaf.levels, leaf.rows) for leaf in tree.root.leaves][:1] == [(("vaccinated",), 200)]
    grown = trees._Grower(model, random_folds(model)).grow(everything)
    assert grown.means[:3] == pytest.approx(RPART[name]["rates"], rel=1e-8)
    assert 2 * model.n * grown.ends[0] == pytest.approx(RPART[name]["gain"], rel=1e-8)
    assert tree.errors.loc["tree", "cv_error"] < 0.35 * tree.errors.loc["no predictors", "cv_error"]


@pytest.mark.parametrize("unit", [1e-12, 1e9])
def test_a_tree_does_not_depend_on_the_outcomes_unit(unit):
    frame = example("fev").frame
    usual, scaled = (
        pruned_tree(fit(frame.assign(y=frame["fev"] * k), "y ~ height + sex"), 4) for k in (1, unit)
    )
    assert [leaf.rows for leaf in scaled.root.leaves] == [leaf.rows for leaf in usual.root.leaves]
    assert len(usual.root.leaves) > 3 and (scaled.errors / unit**2).to_numpy() == pytest.approx(usual.errors)


def test_noise_is_pruned_to_the_root():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 4))).add_prefix("x")
    assert pruned_tree(fit(frame, "x0 ~ ."), 5).root.children == ()
    with pytest.raises(CovaryError, match="needs 40 rows"):
        pruned_tree(fit(frame.head(30), "x0 ~ ."))


def test_a_tree_is_refused_if_an_inner_fold_has_no_events():
    counts = np.zeros(80)
    counts[[3, 10]] = 2, 3
    frame = pd.DataFrame({"x": np.random.default_rng(1).normal(size=80), "y": counts})
    with pytest.raises(CovaryError, match="tree would learn from have no events"):
        pruned_tree(fit(frame, "y ~ x", "poisson"))


def test_a_tree_grown_on_a_sample_still_describes_every_row(monkeypatch):
    monkeypatch.setattr(trees, "_MOST_ROWS_GROWN", 500)
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"x": rng.integers(0, 10, 3000), "noise": rng.normal(size=3000)})
    frame["y"] = 3.0 * (frame["x"] > 4) + rng.normal(size=3000)
    found = pruned_tree(fit(frame, "y ~ x + noise"))
    groups = frame.groupby(frame["x"] > 4)["y"]
    assert [leaf.rows for leaf in found.root.leaves] == groups.size().tolist()
    assert [leaf.value for leaf in found.root.leaves] == pytest.approx(groups.mean().tolist())
    assert any("random sample of about 500 rows" in note for note in found.notes)
