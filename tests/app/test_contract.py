"""Every analysis on every family: a number that a slower route confirms, or the family's declared refusal.

A check returns what the analysis found and what it should be. The exposure is `e`.
"""

import inspect
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special, stats

import engine as cv
from engine.data.dataset import as_dataset
from engine.families import FAMILIES, FITS
from engine.fitting import fit_alike, fit_model
from engine.influence.units import members
from engine.model.spec import Variable
from engine.selection.validation import random_folds
from tests.app.slow_routes import (
    TIME,
    compared,
    crossed,
    crude,
    effect,
    eta,
    marginal,
    mean_of,
    on_outcome_scale,
    predicted,
    sampled,
    single,
    standardised,
    statistic_of_terms,
    weights,
    without,
)
from tests.support import EVERY_KIND, model_frame

# The exposure's column, the terms, and the options.
MODELS = {
    "plain": ("b", "e + x + g", {}),
    "factor, robust": ("g", "e * x + b", {"se": "HC3"}),
    "shaped, clustered": ("pt", "rcs(e, 3) + poly(x, 2) + s", {"cluster": "site"}),
    "infinite level, repeated column": ("b", "e + quiet + per(twin, 2) + x + twin", {}),
}
# One kind of each design: the formula and the options. They are tried on the plain model, and
# some with a modified exposure of several levels.
DESIGNS = {
    "survey": ("yes ~ {}", {"weights": "pt", "cluster": "site"}),
    "matched": ("yes ~ {} + strata(site)", {}),
    "Firth": ("yes ~ {}", {"firth": True}),
    "mixed": ("y ~ {} + (1 | site)", {}),
    "GEE": ("yes ~ {}", {"cluster": "site", "correlation": "exchangeable"}),
    "people": ("grade ~ {}", {"family": "ordinal", "person": "site"}),
}
PLAIN = ("plain",)
CHECKS = []


def check(*names, needs="", on=tuple(MODELS), rel=1e-5):
    """Register a check of these public functions, which a family without all that it `needs` must refuse."""
    return lambda function: CHECKS.append((function, names, needs.split(), on, rel))


@check("exposure_effect")
def _(fit):
    return cv.exposure_effect(fit, compared(fit)).estimate, single(fit)


@check("lincom")
def _(fit):
    found = cv.lincom(fit, {fit.names[-1]: 2})
    return [found.estimate, found.std_error], 2 * fit.coefficients.loc[fit.names[-1]].to_numpy()[:2]


@check("term_tests", "joint_test", on=PLAIN)
def _(fit):
    found = [cv.term_tests(fit, kind).loc["g", "statistic"] for kind in (1, 2, 3)]
    assert found == approx([found[0]] * 3)
    assert cv.joint_test(fit, ["g"]).statistic == approx(found[0])
    return found[0], statistic_of_terms(without(fit, "g"), fit)


@check("term_tests", on=("shaped, clustered",))
def _(fit):
    return cv.term_tests(fit).loc["s", "p_value"], fit.coefficients.loc["s[m]", "p_value"]


@check("nonlinearity_test", "compare_models", on=PLAIN)
def _(fit):
    curved = fit_alike(fit, fit.spec.reshaping(Variable("x").then("poly", 2)))
    pair = cv.compare_models({"line": fit, "curve": curved}).tests[0]
    assert cv.nonlinearity_test(curved, "x").statistic == approx(pair.test.statistic)
    return pair.test.statistic, statistic_of_terms(fit, curved)


@check("anova_table", needs="sums_of_squares")
def _(fit):
    y = fit.response.y
    return cv.anova_table(fit)["sum_sq"][1:], [((y - eta(fit)) ** 2).sum(), y.var() * fit.n]


@check("pairwise", "trend_test", on=PLAIN)
def _(fit):
    b, c = fit.coefficients.loc[["g[b]", "g[c]"], "estimate"]
    return [*cv.pairwise(fit, "g")["estimate"], cv.trend_test(fit, "g").slope.estimate], [b, c, c - b, c / 2]


@check("adjusted_means", needs="predictions")
def _(fit):
    high, time = compared(fit).high, None if fit.response.time is None else TIME
    found = cv.adjusted_means(fit, "e", [high], time)["estimate"].item()
    return found, on_outcome_scale(fit, standardised(fit, high))


@check("adjusted_contrasts", needs="risk_contrasts")
def _(fit):
    ends, time = (compared(fit).low, compared(fit).high), None if fit.response.time is None else TIME
    found = cv.adjusted_contrasts(fit, "e", ends, time)["estimate"]
    survives = time and fit.response.competing is None
    low, high = (1 - standardised(fit, end) if survives else standardised(fit, end) for end in ends)
    return found, [high - low, high / low]


@check("adjusted_survival", needs="survival")
def _(fit):
    high = compared(fit).high
    return cv.adjusted_survival(fit, "e", [TIME], at=[high])["estimate"].item(), standardised(fit, high)


@check("survival_by_group", needs="survival")
def _(fit):
    found = cv.survival_by_group(fit, "e")
    rows, (time, event) = found.grouping.codes == 0, (fit.response.time, fit.response.y)
    competing = 0 if fit.response.competing is None else fit.response.competing
    w, risk, free = weights(fit) * rows, 0, 1
    for moment in np.unique(time[rows & (time <= TIME)]):
        ending = w * (time == moment) / w[time >= moment].sum()
        risk, free = risk + free * ending @ event, free * (1 - ending @ (event + competing))
    return found.curves[0].risk_by(TIME), risk


@check("predict", needs="predictions")
def _(fit):
    place = np.flatnonzero(fit.free_rows)[-1]
    row, time = fit.frame.iloc[place], None if fit.response.time is None else TIME
    found = cv.predict(fit, row[list(fit.spec.predictors)].to_dict(), time, str(row.get("long")))
    return found.estimate, on_outcome_scale(fit, predicted(fit)[place])


@check("adjusted_probabilities", "predict_categories", needs="category_probabilities")
def _(fit):
    high, subject = compared(fit).high, fit.frame.iloc[0][list(fit.spec.predictors)].to_dict()
    found = cv.adjusted_probabilities(fit, "e", [high]), cv.predict_categories(fit, subject)
    lowest = [
        1 / (1 + np.exp(each - fit.thresholds["estimate"].iloc[0])) for each in (eta(fit, e=high), eta(fit))
    ]
    return [table["estimate"].iloc[0] for table in found], [lowest[0].mean(), lowest[1][0]]


@check("dose_response", on=("plain", "shaped, clustered"))
def _(fit):
    curve = cv.dose_response(fit, "x", 50)["estimate"]
    return curve.iloc[-1], (eta(fit, x=curve.index[-1]) - eta(fit, x=50))[0]


@check("bootstrap", needs="bootstrap", on=PLAIN)
def _(fit):
    found, draws = cv.bootstrap(fit, 3, seed=1)["std_error"], []
    for copies in next(fit.sample.resamples(3, 1)).astype(int):
        frame = fit.frame.loc[fit.rows.repeat(copies)]
        if "site" in fit.spec.columns:  # one that is drawn twice counts as two
            frame = frame.assign(
                site=pd.factorize(frame["site"])[0] + 1000 * frame.groupby(level=0).cumcount()
            )
        frame = frame.reset_index(drop=True)
        draws.append(cv.Study(as_dataset(frame), cv.Analysis(model=fit.spec)).fit.estimates)
    return found, approx(np.std(draws, axis=0, ddof=1), rel=1e-4)


@check("refit_without", on=("plain", "factor, robust"))
def _(fit):
    fewer = cv.Study(replace(fit.data, frame=fit.frame[3:]), cv.Analysis(model=fit.spec)).fit
    return cv.refit_without(fit, fit.rows[:3]).coefficients.to_numpy(), fewer.coefficients.to_numpy()


@check("crude_and_adjusted")
def _(fit):
    found = cv.crude_and_adjusted(fit).loc["e"].loc[compared(fit).label, "estimate"]
    return found, [effect(crude(fit)), single(fit)]


@check("change_in_estimate")
def _(fit):
    change = cv.change_in_estimate(fit, compared(fit))
    unstratified = fit_alike(
        fit, replace(crude(fit).spec, strata=fit.spec.strata if fit.sample.matched_by else ())
    )
    return [change.crude.estimate, change.adjusted.estimate], [effect(unstratified), single(fit)]


@check("change_in_estimate", on=PLAIN)
def _(fit):
    """A covariate is judged by the marginal estimate, where the family has one that differs."""
    found, reduced = cv.change_in_estimate(fit, "e").covariates.loc["x", "without"], without(fit, "x")
    if fit.supports("survival") and fit.supports("marginal"):
        return found, cv.change_in_estimate(reduced, "e").marginal.estimate
    return found, marginal(reduced) if fit.supports("means") and fit.supports("marginal") else effect(reduced)


@check("change_in_estimate", needs="decomposition", on=PLAIN)
def _(fit):
    found = cv.decomposition(cv.change_in_estimate(fit, "e")).columns
    return found["gamma"] @ found["delta"], effect(crude(fit)) - effect(fit)


@check("adjustment_methods", on=("plain", "factor, robust", "infinite level, repeated column"))
def _(fit):
    """An overlap weight is the size of the propensity model's residual."""
    pair = compared(fit)
    unsuited = fit.spec.exposure_time or fit.family.correlated or fit.sample.matched_by
    if unsuited or not (fit.supports("marginal") and fit.supports("predictions")):
        with pytest.raises(cv.CovaryError, match="Propensity scores are not available"):
            cv.adjustment_methods(fit, pair)
        return 0, 0
    rows = fit.frame["e"].isin([pair.low, pair.high]).to_numpy()
    frame = fit.frame.assign(e=fit.frame["e"] == pair.high, size=sampled(fit), seen=fit.response.y)[rows]
    terms = " + ".join([*fit.spec.predictors[1:], *fit.spec.strata])
    model = cv.fit(frame, f"e ~ {terms}", weights="size")
    frame = frame.assign(size=frame["size"] * abs(model.residuals))
    formula = "seen ~ e" if fit.response.time is None else "Surv(time, seen) ~ e"
    weighted = cv.fit(
        frame, formula, "cox" if fit.spec.status else "linear", weights="size", ties=fit.spec.ties
    )
    return cv.adjustment_methods(fit, pair).loc["overlap", "estimate"], weighted.estimates[-1]


@check("e_value", on=PLAIN)
def _(fit):
    found = cv.e_value(fit, "e")
    ratio = np.exp(effect(fit))
    if fit.scale.effect == "difference in means" or fit.scale.mean == "geometric mean":
        ratio = np.exp(0.91 * effect(fit) / np.sqrt(np.cov(fit.response.y, aweights=weights(fit))))
    elif fit.scale.effect == "odds ratio" and not fit.spec.strata:  # these outcomes are all common
        ratio = np.sqrt(ratio)
    elif fit.response.time is not None:
        ratio = (1 - 0.5 ** np.sqrt(ratio)) / (1 - 0.5 ** np.sqrt(1 / ratio))
    ratio = max(ratio, 1 / ratio)
    return [found.effect.estimate, found.estimate], [effect(fit), ratio + np.sqrt(ratio * (ratio - 1))]


@check("robustness_value", needs="robustness_value", on=PLAIN)
def _(fit):
    f = fit.coefficients.loc["e", "statistic"] ** 2 / fit.df_residual
    return cv.robustness_value(fit, "e").value, (np.sqrt(f * f + 4 * f) - f) / 2


@check("mediation", needs="bootstrap")
def _(fit):
    found = cv.mediation(fit, compared(fit), "w", reps=20, seed=1)
    total, direct = (
        effect(fit_alike(fit, spec, ["w"]), compared(fit)) for spec in (fit.spec, fit.spec.adding("w"))
    )
    return [found.total.estimate, found.pte.estimate], [total, 100 * (1 - direct / total)]


@check("mediation", needs="bootstrap", on=PLAIN)
def _(fit):
    """The marginal PTE. Survival's is checked against R's in the tests of confounding."""
    found = cv.mediation(fit, "e", "w", reps=20, seed=1).marginal_pte
    if not fit.supports("means"):
        return found is not None, fit.supports("survival") and fit.supports("marginal")
    total, direct = (marginal(fit_alike(fit, spec, ["w"])) for spec in (fit.spec, fit.spec.adding("w")))
    return found.estimate, 100 * (1 - direct / total)


@check("natural_effects", needs="natural_effects", on=PLAIN, rel=1e-3)
def _(fit):
    """The mean outcome of the exposed, with the mediator as it would be without the exposure."""
    found = cv.natural_effects(fit, "e", "w", reps=20, seed=1)
    outcome, mediator = found.outcome_model, found.mediator_model
    nodes, shares = special.roots_hermitenorm(12)
    centre, spread = (
        eta(mediator, e=0),
        np.sqrt(sampled(mediator) @ mediator.residuals**2 / sampled(mediator).mean() / mediator.df_residual),
    )
    means = [standardised(outcome, 1, w=centre + spread * node) for node in nodes]
    expected = np.average(means, weights=shares)
    return min(found.means, key=lambda mean: abs(mean - expected)), expected


@check("simple_effects", "overall_effect", "johnson_neyman", on=("factor, robust",))
def _(fit):
    pair = compared(fit)
    curve = cv.johnson_neyman(fit, pair, "x").curve["estimate"]
    found = [cv.simple_effects(fit, pair, "x", [45])["estimate"].item(), curve.iloc[0]]
    expected = [effect(fit, x=45), effect(fit, x=curve.index[0]), single(fit)]
    return [*found, cv.overall_effect(fit, pair).estimate], expected


@check("interaction_test", on=PLAIN)
def _(fit):
    both = crossed(fit, "g")
    return cv.interaction_test(both, "e", "g").statistic, statistic_of_terms(fit, both)


@check("subgroups")
def _(fit):
    pair, both = compared(fit), fit_alike(fit, fit.spec.uncrossing("e").crossing("e", "s"))
    row = both.frame[both.free_rows][:1]
    expected = [(eta(both, row, e=pair.high, s=s) - eta(both, row, e=pair.low, s=s)).item() for s in "fm"]
    return cv.subgroups(fit, pair, ["s"]).effects["estimate"], np.divide(expected, pair.distance)


@check("gail_simon", on=PLAIN)
def _(fit):
    both = crossed(fit, "s")
    found, z = cv.gail_simon(both, "e", "s"), cv.simple_effects(both, "e", "s")["statistic"]
    return [found.above, found.below], [(z[z > 0] ** 2).sum(), (z[z < 0] ** 2).sum()]


@check("stratum_estimates", needs="stratified", on=PLAIN)
def _(fit):
    found, alone = cv.stratum_estimates(fit, "e", "g").table["estimate"], crude(fit)
    return found, [effect(cv.refit_without(alone, fit.rows[fit.frame["g"] != level])) for level in "abc"]


@check("vif", on=PLAIN)
def _(fit):
    slopes = fit.coefficient_gradients[-4:]
    covariance = slopes @ fit.classical_covariance @ slopes.T
    return cv.vif(fit).loc["x", "gvif"], covariance[1, 1] * np.linalg.inv(covariance)[1, 1]


@check("check_assumptions")
def _(fit):
    found = cv.check_assumptions(fit)
    assert tuple(found.index) == fit.checks
    linearity = cv.linearity_tests(fit)
    return found.loc["linearity", "flagged"], len(linearity) > 0 and linearity["flagged"].any()


@check("linearity_tests", "remedies", "try_remedy", on=PLAIN)
def _(fit):
    """A predictor is bent, and the remedy gives back the model as it was."""
    bent = fit.data.frame.assign(x=np.exp(fit.data["x"] / 8))
    fit = cv.Study(as_dataset(bent), cv.Analysis(model=fit.spec)).fit
    before, after = cv.try_remedy(fit, cv.remedies(fit, "linearity", "x")["Log"])
    straight = cv.Study(as_dataset(bent.assign(x=np.log(bent["x"]))), cv.Analysis(model=fit.spec)).fit
    assert cv.linearity_tests(after)["p_value"].item() == approx(
        cv.linearity_tests(straight)["p_value"].item(), 1e-4
    )
    return [before.log_likelihood, after.log_likelihood], [fit.log_likelihood, straight.log_likelihood]


@check("box_tidwell", needs="predictor_powers", on=PLAIN)
def _(fit):
    power = cv.box_tidwell(fit, "x").power
    tried = np.clip(power + np.array([-0.2, 0, 0.2]), -8, 8)
    fits = [fit_alike(fit, fit.spec.reshaping(Variable("x").then("power", each))) for each in tried]
    return fits[1].log_likelihood, approx(max(each.log_likelihood for each in fits), abs=1e-3)


@check("box_cox", needs="outcome_powers", on=PLAIN, rel=1e-3)
def _(fit):
    found, y, matrix = cv.box_cox(fit).power, fit.frame["y"].to_numpy(), fit.layout.encode(fit.frame)
    powers = found + np.array([-0.01, 0, 0.01])
    squares = [np.linalg.lstsq(matrix, special.boxcox(y / stats.gmean(y), each))[1] for each in powers]
    return np.argmin(squares), 1


@check("ladder_of_powers", needs="outcome_powers", on=PLAIN)
def _(fit):
    found = cv.ladder_of_powers(fit).loc[0.0 if fit.spec.outcome.shapes else 1.0, "skewness"]
    return found, stats.skew(fit.residuals)


@check("residual_table", on=PLAIN)
def _(fit):
    table, matrix = cv.residual_table(fit), fit.layout.encode(fit.frame)
    assert (np.sign(table["deviance"]) == np.sign(table["pearson"])).all()
    if fit.spec.correlation == "exchangeable":
        spread, site = np.sqrt(fit.fitted * (1 - fit.fitted)), fit.frame["site"].to_numpy()
        correlation = np.where(np.eye(fit.n), 1, (site == site[:, None]) * fit.stats["working_correlation"])
        scores = np.linalg.solve(correlation, fit.residuals / spread) * spread @ matrix
    else:
        scores = (fit.pearson_residuals if fit.spec.random_group else fit.residuals * sampled(fit)) @ matrix
    return [*(table["fitted"] + table["residual"]), *scores], approx([*fit.response.y, *0 * scores], abs=1e-4)


@check("subgroup_variances", needs="constant_variance", on=PLAIN)
def _(fit):
    groups = [fit.residuals[fit.frame["g"] == level] for level in "abc"]
    return cv.subgroup_variances(fit, "g"), [[len(group), group.var(ddof=1)] for group in groups]


@check("partial_residuals", on=PLAIN)
def _(fit):
    partial = cv.partial_residuals(fit, "x")
    return np.polyfit(partial["value"], partial["component"], 1)[0], fit.coefficients.loc["x", "estimate"]


@check("added_variable", needs="added_variables", on=PLAIN)
def _(fit):
    added = cv.added_variable(fit, "x")
    slope = added["predictor"] @ added["outcome"] / (added["predictor"] ** 2).sum()
    return slope, fit.coefficients.loc["x", "estimate"]


@check("calibration", needs="risks")
def _(fit):
    table, risk = cv.calibration(fit), mean_of(fit, eta(fit))
    groups = np.split(np.argsort(risk), table["n"].cumsum()[:-1])
    both = np.column_stack([risk, fit.response.y])
    if fit.spec.weights:
        return table[["fitted", "observed"]], [
            np.average(both[rows], 0, sampled(fit)[rows]) for rows in groups
        ]
    return table["n"] @ table[["fitted", "observed"]], both.sum(axis=0)


@check("roc_curve", needs="risks", on=PLAIN)
def _(fit):
    curve, risk, y = cv.roc_curve(fit), eta(fit).round(9), fit.response.y == 1
    wins = (1 + np.sign(risk[y, None] - risk[~y])) / 2
    expected = np.average(wins, weights=np.outer(sampled(fit)[y], sampled(fit)[~y]))
    return np.trapezoid(curve["sensitivity"], 1 - curve["specificity"]), expected


@check("count_frequencies", needs="counts", on=PLAIN)
def _(fit):
    found, mean = cv.count_frequencies(fit).iloc[0], np.exp(eta(fit)) * weights(fit)
    alpha = fit.dispersion
    counts = stats.nbinom(1 / alpha, 1 / (1 + alpha * mean)) if alpha else stats.poisson(mean)
    return found["expected"], counts.cdf(found["high"]).sum()


@check("cox_zph", needs="survival", on=PLAIN)
def _(fit):
    """Schoenfeld residuals sum to zero, so the scaled ones centre on the coefficient."""
    return cv.cox_zph(fit).residuals["x"].mean(), fit.coefficients.loc["x", "estimate"]


@check("hazard_ratios_by_period", needs="survival", on=PLAIN)
def _(fit):
    alone = crude(fit)
    found = cv.hazard_ratios_by_period(alone, "e", 5).estimates["estimate"].to_numpy()
    if fit.response.censoring is not None:  # the early period is the model with follow-up ended then
        ended = fit.frame.assign(ending=fit.frame["ending"] * (fit.response.time <= 5))
        return found[0], effect(cv.Study(as_dataset(ended), cv.Analysis(model=alone.spec)).fit)
    return found[1], effect(cv.refit_without(alone, fit.rows[fit.response.time <= 5]))


@check("brant_test", needs="cuts", on=PLAIN)
def _(fit):
    cuts = cv.brant_test(fit).cuts
    above = (fit.frame.assign(grade=fit.frame["grade"] > float(cut)) for cut in cuts)
    return [*map(effect, cuts.values())], [effect(cv.fit(frame, "grade ~ e + x + g")) for frame in above]


@check("influence", "stepped_refits")
def _(fit):
    name = "x" if "x" in fit.names else fit.names[-1]
    measures, step = cv.influence(fit), cv.stepped_refits(fit, name, [1]).steps[0]
    assert step.rows == (measures.dfbetas[name].abs().idxmax(),)
    rows, site = step.rows, fit.data["site"].loc[fit.rows]
    if fit.deleted_unit != "row":
        rows = fit.rows[site == site[rows[0]]]
    exact = cv.refit_without(fit, rows).coefficients.loc[name, "estimate"]
    assert step.estimate.estimate == approx(exact)
    if fit.deleted_unit == "row":
        assert measures.rows["leverage"].sum() == approx(len(fit.names))
    covariance = fit.covariance if fit.spec.person else fit.classical_covariance
    classical = fit.coefficient_gradients @ covariance @ fit.coefficient_gradients.T
    moved = (fit.coefficients.loc[name, "estimate"] - exact) / np.sqrt(
        np.diag(classical)[fit.names.index(name)]
    )
    return measures.dfbetas.loc[step.rows[0], name], approx(moved, rel=0.3)  # one step, for the worst row


@check("fragility", needs="fragility", on=("plain", "factor, robust"))
def _(fit):
    name = fit.names[-1]
    found = cv.fragility(fit, name)
    after = cv.Estimate.of(cv.refit_without(fit, found.significance_rows).coefficients.loc[name])
    return after.covers_zero, not found.estimate.covers_zero


@check("alternatives", on=PLAIN)
def _(fit):
    """Each row that is a model is the effect in a whole fit of that model. Imputing would be slow."""
    fit = fit_model(fit.data.keeping(fit.data.frame.index.isin(fit.rows)), fit.spec)
    found, pair = cv.alternatives(fit, compared(fit)), compared(fit)
    fixed = (
        "curved_exposure curved_confounders robust_errors without_influential imputed weighted doubly_robust"
    )
    assert {*found.index, *found.attrs["left_out"]} - {"main", "marginal"} == set(fixed.split())
    removed = cv.stepped_refits(fit, pair, range(1, 6)).steps
    fewer = (cv.refit_without(fit, members(fit, step.rows)) for step in removed)
    models = {
        "main": fit,
        "without_influential": next(m for m in fewer if m.n == found["n"]["without_influential"]),
    }
    if "robust_errors" in found.index:
        models["robust_errors"] = fit
    if "curved_confounders" in found.index:
        models["curved_confounders"] = fit_alike(fit, fit.spec.reshaping(Variable("x").then("rcs", 4)))
    expected = {name: single(model, pair) for name, model in models.items()}
    if "marginal" in found.index and fit.supports("means"):
        expected["marginal"] = marginal(fit)
    return found["estimate"][list(expected)], list(expected.values())


@check("screening", needs="selection", on=PLAIN)
def _(fit):
    return cv.screening(fit, 1 - 1e-9).fit.estimates, fit.estimates


@check("best_subsets", "stepwise", needs="selection information_criteria", on=PLAIN)
def _(fit):
    found = cv.best_subsets(fit, "aic")["aic"].min()
    gone = [(), "e", "x", "g", "ex", "eg", "xg", "exg"]
    models = [without(fit, *columns) for columns in gone]
    best = min(models, key=lambda model: model.stats["aic"])
    assert cv.stepwise(fit).fit.spec.terms == best.spec.terms
    return found, best.stats["aic"]


@check("prediction_error", "subsets_error", "pruned_tree", needs="prediction_error", on=PLAIN, rel=1e-4)
def _(fit):
    found = cv.prediction_error(fit, folds=3)
    assert cv.subsets_error(fit, forced=["e", "x", "g"], folds=3)["cv_error"] == approx(
        found["cv_error"], 1e-4
    )
    empty = cv.prediction_error(without(fit, "e", "x", "g"), folds=3)["cv_error"]
    assert cv.pruned_tree(fit, folds=3).pruning.loc[1, "cv_error"] == approx(empty, rel=0.05)
    folds, y, total = random_folds(fit, 3), fit.response.y, 0
    for test in (folds == fold for fold in range(3)):
        learnt = cv.refit_without(fit, fit.rows[test])
        if fit.response.time is not None:  # what the test rows add to the partial likelihood
            at = np.linalg.solve(fit.coefficient_gradients, learnt.estimates)
            total += 2 * (learnt.log_likelihood - replace(fit, parameters=at).log_likelihood) / y.sum()
        elif "deviance" in found.measure:
            total += 2 * special.kl_div(y, np.exp(eta(learnt, fit.frame)) * weights(fit))[test].sum() / fit.n
        else:
            total += ((y - mean_of(fit, eta(learnt, fit.frame)))[test] ** 2).sum() / fit.n
    return found["cv_error"], total


@check("reri", needs="risk_contrasts", on=PLAIN)
def _(fit):
    both = crossed(fit, "s")
    found = cv.reri(both, "e", "s")
    if fit.response.time is None:
        risks = [standardised(both, e, s=s) for s in "fm" for e in (0, 1)]
    else:
        risks = [np.exp(eta(both, e=e, s=s)[0]) for s in "fm" for e in (0, 1)]
    neither, first, second, together = risks if risks[0] == min(risks) else [*risks[2:], *risks[:2]]
    return found.reri.estimate, (together - first - second + neither) / neither


def test_every_family_and_every_analysis_is_here():
    functions = {name: getattr(cv, name) for name in cv.__all__ if inspect.isfunction(getattr(cv, name))}
    of_fits = {
        name
        for name, f in functions.items()
        if {"fit", "model", "models"} & {*inspect.signature(f).parameters}
    }
    assert of_fits == {name for _, names, *_ in CHECKS for name in names}
    assert set(FAMILIES) == {options["family"] for _, options in EVERY_KIND.values()}
    parts = {kind.family.variant_of[1] for kind in FITS.values() if kind.family.variant_of}
    fits = (cv.fit(model_frame(), formula.format("x"), **options) for formula, options in DESIGNS.values())
    assert parts == {fit.family.variant_of[1] for fit in fits if fit.family.variant_of}


MODIFIED = product(("survey", "matched", "mixed", "GEE"), ["factor, robust"])


@pytest.mark.parametrize(
    ("kind", "model"), [*product(EVERY_KIND, MODELS), *product(DESIGNS, PLAIN), *MODIFIED]
)
def test_every_analysis(kind, model):
    exposure, terms, options = MODELS[model]
    frame = model_frame()
    quiet = (frame[["yes", "k", "dead"]].sum(axis=1) == 0) & (frame.index < 280)
    frame = frame.assign(e=frame[exposure], twin=frame["site"], quiet=np.where(quiet, "z", frame["s"]))
    formula, design = (EVERY_KIND | DESIGNS)[kind]
    fit, wrong = cv.fit(frame, formula.format(terms), **design, **({} if kind in DESIGNS else options)), []
    for function, names, needs, on, rel in CHECKS:
        if model not in on:
            continue
        refusals = [str(fit.refusal(need)) for need in needs if not fit.supports(need)]
        try:
            found, expected = function(fit)
        except cv.CovaryError as refusal:
            if str(refusal) not in refusals:
                wrong.append(f"{names}: {refusal}")
            continue
        if not hasattr(expected, "expected"):
            expected = approx(np.asarray(expected, float), rel=rel)
        if refusals:
            wrong.append(f"{names}: gave a result that its family does not declare")
        elif np.asarray(found, float) != expected:
            wrong.append(f"{names}: {np.asarray(found)} is not {expected}")
    assert not wrong, "\n".join(wrong)
