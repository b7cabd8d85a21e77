"""The imputations themselves: what they keep, what they refuse, and awkward data."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from statsmodels.discrete.discrete_model import MNLogit

import engine as cv
from benchmarks.imputation_coverage import WORLDS, simulate, study
from engine import progress
from engine.data.dataset import as_dataset
from engine.imputation import chains
from engine.imputation.designs import nelson_aalen
from engine.imputation.draws import Multinomial, matched
from engine.imputation.losses import suggested_auxiliary
from engine.imputation.plan import plan
from engine.model.formula import parse_formula
from engine.model.spec import Imputation
from tests.imputation.studies import gappy

DATA = gappy()


def imputed(data, formula, count=3, **settings):
    data = as_dataset(data)
    spec = parse_formula(formula, data.columns())
    return chains.impute(data, replace(spec, imputation=Imputation(count, **settings)))


def test_the_support_study_agrees_with_mice(shared):
    """`mice` with 100 imputations gives 1.95 (1.15 to 3.29). Either's simulation error is about 0.02."""
    data = cv.read_table(shared / "files" / "support1000.xlsx")
    formula = "hospdead ~ quantiles(crea, 4) + age + sex + dzclass + meanbp + alb + bili + pafi"
    fit = cv.fit(data, formula, impute=True)
    third = fit.coefficients.iloc[2][["estimate", "conf_low", "conf_high"]]
    assert (fit.n, len(fit.completed)) == (1000, 59)
    assert np.exp(third).tolist() == pytest.approx([1.95, 1.15, 3.29], rel=0.04)


@pytest.mark.parametrize("name", WORLDS)
def test_a_large_study_finds_the_truth_that_its_complete_cases_miss(name):
    world = WORLDS[name]
    data, formula = study(world, 8000, np.random.default_rng(1))
    for count, low, high in ((3, 0, 3), (0, 3, np.inf)):
        table = cv.fit(data, formula, world.family, impute=count).coefficients.loc[list(world.truth)]
        errors = (table["estimate"] - list(world.truth.values())) / table["std_error"]
        assert low < errors.abs().max() < high


def test_intervals_cover_the_truth_where_those_of_complete_cases_do_not():
    """A short run, in which 85% is three simulation errors below 95%."""
    found = simulate("linear", 40, 1000, 3).swaplevel()
    assert found.loc["complete cases", "coverage"]["g"] < 70
    assert found.loc["imputed", "coverage"].min() >= 85 and found.loc["imputed", "bias"].abs().max() < 0.03


def test_each_donor_is_one_of_the_five_nearest_in_a_resample():
    r = np.random.default_rng(1)
    # The predictor is so large that the prior counts for nothing, and the outcome follows it exactly.
    known, wanted = (np.c_[np.ones(n), 1e4 * r.normal(size=n)] for n in (60, 300))
    pool = known[:, 1].argsort()[np.random.default_rng(2).integers(60, size=60)]

    class Fixed:
        """Draws that resample, and leaves the rest to chance."""

        def __getattr__(self, name):
            return getattr(r, name)

        def integers(self, high, size):
            return (
                np.random.default_rng(2).integers(60, size=60) if high == 60 else r.integers(high, size=size)
            )

    donors = matched(known, known[:, 1], wanted, Fixed())
    nearest = np.sort(np.abs(wanted[:, 1:] - known[pool, 1]), axis=1)
    distances = np.abs(wanted[:, 1] - known[donors, 1])
    assert set(donors) <= set(pool) and (distances <= nearest[:, 4]).all()
    assert 0.05 < (distances > nearest[:, 3]).mean() < 0.25


def test_tied_rows_all_give():
    r = np.random.default_rng(1)
    x = np.c_[np.ones(400), np.arange(400) % 2]
    donors = matched(x, 5 * x[:, 1] + r.normal(size=400), x[::2], r)
    assert len(set(donors)) > 60 and not (donors % 2).any()


def test_multinomial_draws_rest_on_the_maximum_and_its_information():
    r = np.random.default_rng(1)
    x = np.c_[np.ones(4000), r.normal(size=(4000, 2))]
    y = (x @ [[1, 0.5, 0], [0, 1, -1], [0, 0.3, 0.5]] + r.gumbel(size=(4000, 3))).argmax(axis=1)
    model, theirs = Multinomial.of(y), MNLogit(y, x).fit(disp=False)
    drawn = model.draw(x, x, r, afresh=True)
    assert model.slopes == pytest.approx(theirs.params.T, abs=0.005)
    errors = np.sqrt(np.linalg.inv(model.root.T @ model.root).diagonal())
    assert errors == pytest.approx(theirs.bse.T.ravel(), rel=0.02)
    assert np.bincount(drawn) / 4000 == pytest.approx(np.bincount(y) / 4000, abs=0.03)


def test_the_hazard_is_summed_over_each_rows_own_time_and_stratum():
    start, stop = np.array([0, 0, 1.5, 0, 0.0]), np.array([1, 2, 2, 3, 1.0])
    found = nelson_aalen(start, stop, np.array([1, 1, 1, 0, 1], bool), np.array([0, 0, 0, 0, 1]))
    assert found == pytest.approx([1 / 3, 1 / 3 + 2 / 3, 2 / 3, 1, 1])


def test_cells_are_observed_values_and_follow_the_seed():
    formula = "y ~ x + arm + smoker + log(dose)"
    few, more = imputed(DATA, formula, 2), imputed(DATA, formula, 4)
    assert few == imputed(DATA, formula, 2) != imputed(DATA, formula, 2, seed=2)
    assert set(few.cells) == {"x", "arm", "smoker", "dose"}
    for name, cells in few.cells.items():
        assert np.array_equal(cells.values, more.cells[name].values[:2])
        completed = few.completed(1)
        assert completed[name].isin(DATA[name].dropna()).all()
        assert completed.observed(name).equals(DATA[name])


def test_times_and_statuses_are_not_imputed_and_every_cause_counts():
    data = as_dataset(DATA.frame.assign(time=DATA["time"].mask(DATA.frame.index <= 7)))
    fit = cv.fit(data, "Surv(entry, time, status) ~ x + g", event=1, censored=0, impute=2)
    assert (fit.n, fit.lost, list(fit.imputed.cells)) == (393, {"time": 7}, ["x"])
    planned = plan(data, fit.spec)
    held = {role for role, name in planned.around.roles.items() if (name,) in planned.equations[0].terms}
    assert held == {"event", "hazard", "competing_event", "competing_hazard", "entry"}


def test_a_surveys_design_takes_part():
    fit = cv.fit(DATA, "y ~ x + g", weights="w", cluster="site", impute=2)
    assert {("weight",), ("unit",), ("weight", "y")} <= {*plan(DATA, fit.spec).equations[0].terms}
    assert cv.fit(DATA, "y ~ x", weights="w", cluster="time", impute=2).n == 400
    pairs = as_dataset(DATA.frame.assign(pair=DATA.frame.index // 2))
    assert "too many small groups" in cv.fit(pairs, "y ~ x", weights="w", cluster="pair", impute=2).notes[0]


def test_a_table_of_counts_is_imputed_person_by_person():
    table = DATA.frame.groupby(["sick", "g", "arm"], dropna=False, observed=True).size().reset_index(name="n")
    assert cv.fit(table, "sick ~ g + arm", frequency="n", impute=2).n == 400
    wide = table.pivot_table(
        "n", ["g", table["arm"].cat.codes.replace(-1, 9).rename("arm")], "sick", fill_value=0
    )
    wide = wide.set_axis(["well", "ill"], axis=1).reset_index().replace({"arm": {9: np.nan}})
    assert cv.fit(wide, "cbind(ill, well) ~ g + factor(arm)", impute=2).n == 400


def test_a_column_worked_out_from_another_follows_it():
    data = cv.apply_steps(DATA, [cv.Cut("x", name="third", groups=3)])
    completed = imputed(data, "y ~ x + `x squared` + third").completed(0)
    assert np.array_equal(completed["x squared"], completed["x"] ** 2)
    ends = completed["x"].groupby(completed["third"]).agg(["min", "max"]).to_numpy().ravel()
    assert (np.diff(ends) > 0).all()


def test_a_change_and_its_baseline_do_not_hold_each_other_still():
    r = np.random.default_rng(1)
    before = r.normal(size=2000)
    after = 0.8 * before + 0.6 * r.normal(size=2000)
    seen = np.where(r.random(2000) < 0.5, before, np.nan)
    data = pd.DataFrame({"before": seen, "after": after, "change": after - seen})
    fit = cv.fit(data, "change ~ before", impute=5, auxiliary="after")
    assert fit.coefficients.loc["before", "estimate"] == pytest.approx(-0.2, abs=0.04)


def test_rare_levels_separation_repeats_and_more_columns_than_donors():
    r = np.random.default_rng(1)
    wide = pd.DataFrame(r.normal(size=(60, 70))).add_prefix("a")
    frame = wide.assign(copy=wide["a0"], same=1.0, sign=np.where(wide["a0"] > 0, "up", "down"))
    frame["rare"] = ["one", *["usual", "other"] * 29, "usual"]
    for column in ("a1", "sign", "rare", "same"):
        frame.loc[r.choice(np.arange(1, 60), 12, replace=False), column] = np.nan
    found = imputed(frame, "a2 ~ a1 + sign + rare", auxiliary=tuple(frame.columns))
    assert all(each.frame.notna().all(axis=None) for each in found)
    narrow = imputed(frame, "a2 ~ a0 + copy + sign", 20)
    agree = [((each["sign"] == "up") == (each["a0"] > 0))[narrow.rows["sign"]].mean() for each in narrow]
    assert np.mean(agree) > 0.8


def test_dates_as_categories_and_people_with_one_row_each_are_no_obstacle():
    frame = DATA.frame.assign(
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta(DATA["g"], "D"), id=DATA.frame.index
    )
    assert cv.fit(frame, "y ~ x + factor(day)", cluster="id", impute=2).n == 400


def test_a_lone_column_is_drawn_once_since_its_draw_reads_none_of_its_own_imputed_values():
    planned = plan(DATA, replace(parse_formula("y ~ x * z + g", DATA.columns()), imputation=Imputation()))
    drawn = []
    for seed in (1, 2):
        (chain := chains._Chain(planned)).start(np.random.default_rng(seed))
        drawn.append(chain.draw(*planned.equations, np.random.default_rng(3), afresh=True))
    assert planned.rounds == 1 and np.array_equal(*drawn)
    assert imputed(DATA, "y ~ x + dose").cells["x"].trace.shape == (3, 10)


def test_an_imputed_copy_of_a_value_is_no_evidence_about_it():
    r = np.random.default_rng(1)
    skin = np.r_[r.integers(7, 50, 199), 99.0]
    frame = pd.DataFrame({"skin": skin, "y": np.minimum(skin, 50) + r.normal(size=200)})
    frame = pd.concat([frame, pd.DataFrame({"y": np.full(30, 52.0)})], ignore_index=True)
    fit = cv.fit(frame, "y ~ skin", impute=5)
    assert (fit.completed[0].data["skin"] == 99).sum() > 1
    assert fit.notes == cv.fit(frame, "y ~ skin").notes and "99 in 1 cell" in fit.notes[0]


def test_chains_that_still_drift_are_named():
    r = np.random.default_rng(1)
    assert next(chains._unsettled({"a": np.arange(10) + r.normal(size=(20, 10))})).startswith("The imputed")
    assert not list(chains._unsettled({"a": r.normal(size=(20, 10))}))


@pytest.mark.parametrize(
    ("formula", "options", "cause"),
    [
        ("sick ~ x + strata(site)", {}, "matched sets"),
        ("y ~ x + (1 | site)", {}, "several rows per person"),
        ("sick ~ x", {"cluster": "site", "correlation": "exchangeable"}, "several rows per person"),
        ("y ~ x", {"cluster": "pair"}, "within the clusters of pair"),
        ("y ~ beds", {"cluster": "site"}, "beds is the same throughout each cluster"),
        ("y ~ few", {}, "few has 5 values"),
        ("y ~ x", {"auxiliary": "when"}, "when holds dates"),
        ("y ~ x", {"auxiliary": "nothing"}, "no column named nothing"),
        ("y ~ x", {"impute": 1}, "2 to 500 imputations"),
        ("y ~ x", {"seed": -1}, "seed must be"),
        ("y ~ factor(many) + factor(site)", {}, "Imputing many needs"),
        ("y ~ x", {"impute": False, "auxiliary": "z"}, "serve only an imputation"),
    ],
)
def test_what_cannot_be_imputed_is_refused_with_its_cause(formula, options, cause):
    row = DATA.frame.index.to_series()
    frame = DATA.frame.assign(
        pair=row // 2,
        beds=(10 * DATA["site"]).mask(row < 20),
        few=DATA["z"].where(row <= 5),
        when=pd.Timestamp("2020-01-01"),
        many=(row % 100).mask(row < 9),
    )
    with pytest.raises(cv.CovaryError, match=cause):
        cv.fit(frame, formula, **{"impute": 2, **options})


def test_a_run_reports_its_progress_and_can_be_stopped():
    def listener(share):
        seen.append(share)
        if share > 0.5:
            raise KeyboardInterrupt

    seen = []
    with progress.listening(listener), pytest.raises(KeyboardInterrupt):
        imputed(DATA, "y ~ x + dose")
    assert seen == sorted(seen) and 0.5 < seen[-1] < 0.6


def test_only_a_column_that_tells_something_new_is_suggested():
    spec = parse_formula("y ~ x + z + g + m + log(dose) + arm", DATA.columns())
    found = suggested_auxiliary(DATA, spec)
    # The other outcomes depend on x too. Its square is never known without it, and the rest are noise.
    assert found[0] == "proxy" and not {"x squared", "w", "years", "site", "smoker"} & set(found)
    assert suggested_auxiliary(DATA, replace(spec, imputation=Imputation(auxiliary=("proxy",)))) == ()
