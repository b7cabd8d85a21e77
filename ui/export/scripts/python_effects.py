"""The Python script's change in estimate and PTE."""

from collections.abc import Sequence

from engine.confounding.covariates import terms_within
from engine.confounding.estimand import Estimand
from engine.model.fit import Fit
from ui.export.scripts.language import comment, fill, lines
from ui.export.scripts.plan import Contrast, Mediated
from ui.export.scripts.python_fitting import offset
from ui.export.scripts.python_language import PYTHON
from ui.export.scripts.python_model import PythonModel
from ui.export.scripts.remarks import CHANGE_NOTE, HAZARD_NOTE, MARGINAL_NOTE, SEPARATION_NOTE

_WITHOUT = """
    # The columns that come and go with each variable.
    COLUMNS_OF = {
        <<columns>>
    }


    def without(x, variables):
        dropped = [column for name in variables for column in COLUMNS_OF[name]]
        return <<kept>>
    """
_AT = '''
    def at(d, value):
        """The same rows with the exposure set to one value."""
        d = d.copy()
        <<exposure>> = value
        return d
    '''
_CONDITIONAL = """
    def conditional(design, d, dropped):
        x = without(design(d), dropped)
        <<strata>>
        model, covariance, df = fit_model(x, d<<argument>>)
        weights = <<weights>>
        estimate = weights @ np.asarray(model.params)
        return wald(estimate, np.sqrt(weights @ covariance @ weights), df)
    """
_STRATA = "strata = stratum(d[[name for name in STRATA if name not in dropped]])"
_MEANS = '''
    def marginal(design, d, dropped):
        """Standardise: predict every row at each value, average, and compare the averages."""
        x = without(design(d), dropped)
        model, *_ = fit_model(x, d)

        def average(value):
            return model.predict(design(at(d, value))[x.columns]<<offset>>)<<rows>>.mean()

        link = model.family.link
        return float(link(average(HIGH)) - link(average(LOW))) / DISTANCE
    '''
_SURVIVAL = """
    <<note>>
    def marginal(design, d, dropped):
        x = without(design(d), dropped)
        if set(STRATA) <= set(dropped) and set(x) <= set(<<own>>):
            return conditional(design, d, dropped)["estimate"]  # the hazards are proportional already
        <<strata>>
        beta, (time, event) = fit_model(x, d, strata)[0].params, outcome(d)
        moments = np.unique(time[event & (time <= HORIZON)])

        def risk(d):
            return np.exp((design(d)[x.columns] - x.mean()).to_numpy() @ beta)

        own, hazard = risk(d), np.zeros((len(moments), strata.max() + 1))
        for each in np.unique(strata[event]):
            rows = strata == each
            sums, _ = risk_set_sums(time[rows], event[rows], own[rows])
            jumps = pd.Series(1 / sums[:, 0]).groupby(time[rows & event]).sum()
            hazard[:, each] = jumps.reindex(moments, fill_value=0).cumsum()

        def curve(value):
            moved = risk(at(d, value))
            return [np.exp(-h[strata] * moved)<<rows>>.mean() for h in hazard]

        alive = np.column_stack([curve(LOW), curve(HIGH)]).clip(1e-12)
        before = np.vstack([[1, 1], alive[:-1]])
        groups = d[<<groups>>].to_numpy(bool)
        share = before * groups.sum(axis=0)
        share /= share.sum(axis=1, keepdims=True)
        followed = np.array([np.sum((time >= t) & groups.any(axis=1)) for t in moments])
        events = followed[:, None] * share * np.log(before / alive)

        def score(b):
            exposed = share[:, 1] * np.exp(b) / (share[:, 0] + share[:, 1] * np.exp(b))
            return np.sum(events[:, 1] - events.sum(axis=1) * exposed)

        return optimize.brentq(score, -30, 30)
    """
_SEPARATES = """
    def errors(d):
        try:
            model, *_ = fit_model(without(mediated(d), []), d<<strata>>)
        except np.linalg.LinAlgError:
            return np.inf
        return np.asarray(model.bse)


    usual = errors(m)
    """
_EXPOSURE = """
    COVARIATES = <<covariates>>
    exposure_table = pd.DataFrame(
        [conditional(<<design>>, d, COVARIATES), conditional(<<design>>, d, [])],
        index=["crude", "adjusted"],
    )
    print("\\nThe exposure's estimate", exposure_table.to_string(), sep="\\n")
    """
_CHANGE = """
    def effect_without(dropped):
        return <<judged>>


    <<note>>
    crude, adjusted = effect_without(COVARIATES), effect_without([])
    overall_change = pd.Series(
        {"crude": crude, "adjusted": adjusted, "percent_change": percent_change(crude, adjusted)}
    )
    print("\\nChange in the <<kind>>estimate", overall_change.to_string(), sep="\\n")

    change_table = pd.DataFrame(index=COVARIATES)
    change_table["without"] = [effect_without([name]) for name in COVARIATES]
    change_table["percent_change"] = percent_change(change_table["without"], adjusted)
    change_table["alone"] = [effect_without(set(COVARIATES) - {name}) for name in COVARIATES]
    change_table["percent_alone"] = percent_change(crude, change_table["alone"])
    print("\\nBy covariate", change_table.to_string(), sep="\\n")
    """
_SPLIT = """
    def explained(d):
        table = pd.DataFrame(columns=["total", "direct"], dtype=float)
        for name, dropped in {"total": MEDIATORS, "direct": []}.items():
            <<marginal>>
            table.loc["coefficients", name] = conditional(mediated, d, dropped)["estimate"]
        table["indirect"] = table["total"] - table["direct"]
        table["pte"] = percent_change(table["total"], table["direct"])
        return table


    pte_table = explained(m)
    print("\\nTotal and direct effects, and the PTE in percent", pte_table.to_string(), sep="\\n")
    """
_BOOTSTRAP = """
    # Resample <<units>> once for all models. A resample that loses a level does not count.
    # With the same seed these are Covary's own resamples.
    generator, draws = np.random.default_rng(<<seed>>), []
    x = np.column_stack([np.ones(len(m)), mediated(m)])
    <<clusters>>
    for _ in range(<<reps>>):
        <<rows>>
        resample = m.iloc[rows].reset_index(drop=True)
        whole = np.linalg.matrix_rank(x[rows]) == np.linalg.matrix_rank(x)
        if whole<<finite>>:
            draws.append(explained(resample).stack())

    tails = (1 + np.array([-1, 1]) * CONFIDENCE) / 2
    pte_limits = pte_table[["indirect", "pte"]].stack().to_frame("estimate")
    for key, value in pte_limits["estimate"].items():
        resampled = np.array([draw[key] for draw in draws])
        resampled = resampled[np.isfinite(resampled)]
        <<limits>>
        pte_limits.loc[key, ["conf_low", "conf_high"]] = ends
    print("\\nBootstrap limits (<<interval>>)", pte_limits.to_string(), sep="\\n")
    """
_LIMITS = {
    "percentile": "ends = np.quantile(resampled, tails)",
    "normal": "ends = value + stats.norm.ppf(tails) * resampled.std(ddof=1)",
    "bias_corrected": "bias = stats.norm.ppf(np.mean(resampled < value))\n"
    "ends = np.quantile(resampled, stats.norm.cdf(2 * bias + stats.norm.ppf(tails)))",
}
_NAMES = ("LOW", "HIGH", "DISTANCE", "HORIZON")


class PythonScript(PythonModel):
    def _columns_of(self, contrasts: Sequence[Contrast]) -> str:
        found: dict[str, dict[str, None]] = {}
        for contrast in contrasts:
            columns = contrast.fit.design.layout.columns
            for name in contrast.conditional.covariates:
                held = (each.name for each in columns if any(part.column == name for part in each.term))
                found.setdefault(name, {}).update(dict.fromkeys(held))
        return lines(*(f"{PYTHON.literal(name)}: {PYTHON.values(held)}," for name, held in found.items()))

    def effects(self, contrasts: Sequence[Contrast]) -> list[str]:
        measure, fit = contrasts[0].conditional, contrasts[0].fit
        layout, cox = fit.design.layout, not fit.family.has_leverage
        standardised = next((each for each in contrasts if each.marginal), None)
        kept = self.matrix('x.drop(columns=dropped, errors="ignore")')
        parts = [fill(_WITHOUT, columns=self._columns_of(contrasts), kept=kept)]
        weights = "CONTRAST[x.columns].to_numpy()"
        if self.lone_coefficient is not None:
            weights = f"(x.columns == {PYTHON.literal(layout.names[self.lone_coefficient])}).astype(float)"
        if standardised or self.lone_coefficient is None:
            parts.append(fill(_AT, exposure=self.column(measure.exposure)))
        parts.append(fill(_CONDITIONAL, strata=_STRATA * cox, argument=", strata" * cox, weights=weights))
        if standardised:
            rows = self.averaged_column and f"[{self.column(self.averaged_column)}.to_numpy(bool)]"
            template = self._survival(measure, rows) if cox else fill(_MEANS, rows=rows, offset=offset(fit))
            parts.append(lines(MARGINAL_NOTE, template))
        return parts

    def _survival(self, measure: Estimand, rows: str) -> str:
        layout = measure.fit.design.layout
        places = layout.places(terms_within(measure.fit, [measure.exposure]))
        own, groups = (
            PYTHON.values(layout.names[place] for place in places),
            PYTHON.values(self.group_columns),
        )
        return fill(
            _SURVIVAL, note="#\n" + comment(HAZARD_NOTE), own=own, strata=_STRATA, rows=rows, groups=groups
        )

    def _setting(self, contrast: Contrast, design: str, frame: str) -> str:
        rows = self.averaged_column and f"[{self.column(self.averaged_column, frame)}]"
        average = f"differences{rows}.mean()"
        if timed := contrast.fit.spec.exposure_time:
            average = f"differences{rows}.apply(np.average, weights={self.column(timed, frame)}{rows})"
        weights = lines(
            f"differences = {design}(at({frame}, HIGH)) - {design}(at({frame}, LOW))",
            f"CONTRAST = {average} / DISTANCE",
        )
        return lines(
            self.comparison(contrast, frame, _NAMES), weights if self.lone_coefficient is None else ""
        )

    def _extended(self, name: str, purpose: str, fit: Fit) -> str:
        """Builds on `design` where that has no column too many."""
        known = self.plan.fits[0].design.layout.names
        return self.design(name, purpose, fit, known if set(known) <= set(fit.design.layout.names) else ())

    def change(self, contrast: Contrast) -> list[str]:
        covariates, design, parts = contrast.conditional.covariates, "design", []
        if contrast.fit.design.layout.names != self.plan.fits[0].design.layout.names:
            design, purpose = (
                "with_intercept",
                "The same model, with an intercept that stays when a factor goes.",
            )
            parts.append(self._extended(design, purpose, contrast.fit))
        judged = (
            f"marginal({design}, d, dropped)"
            if contrast.marginal
            else f'conditional({design}, d, dropped)["estimate"]'
        )
        change = fill(_CHANGE, note=CHANGE_NOTE, judged=judged, kind="marginal " * bool(contrast.marginal))
        return [
            *parts,
            self._setting(contrast, design, "d"),
            fill(_EXPOSURE, covariates=PYTHON.values(covariates), design=design),
            change if covariates else "",
        ]

    def mediation(self, mediated: Mediated) -> list[str]:
        contrast, cluster = mediated.contrast, mediated.contrast.fit.spec.cluster
        clusters = f"codes, _ = pd.factorize({self.column(cluster or '', 'm')})\n"
        clusters += "clusters = list(m.groupby(codes).indices.values())"
        drawn = "drawn = generator.integers(len(clusters), size=len(clusters))\n"
        drawn += "rows = np.concatenate([clusters[each] for each in drawn])"
        may_separate = bool(contrast.fit.family.bounds and mediated.reps)
        separates = fill(_SEPARATES, strata=", stratum(d[STRATA])" * bool(contrast.fit.spec.status))
        bootstrap = fill(
            _BOOTSTRAP,
            units="whole clusters" if cluster else "rows",
            seed=mediated.seed,
            reps=mediated.reps,
            clusters=clusters if cluster else "",
            rows=drawn if cluster else "rows = generator.integers(len(m), size=len(m))",
            finite=" and np.all(errors(resample) <= 100 * usual)" * may_separate,
            limits=_LIMITS[mediated.interval],
            interval=mediated.interval.replace("_", "-"),
        )
        marginal = 'table.loc["marginal", name] = marginal(mediated, d, dropped)'
        return [
            lines(
                "# The models with and without the mediators use the same rows.",
                f"MEDIATORS = {PYTHON.values(mediated.mediators)}",
                "m = d.dropna(subset=MEDIATORS)",
            ),
            self._extended("mediated", "The model's matrix with the mediators.", contrast.fit),
            self._setting(contrast, "mediated", "m"),
            fill(_SPLIT, marginal=marginal if contrast.marginal else ""),
            lines(SEPARATION_NOTE, separates) * may_separate,
            bootstrap if mediated.reps else "",
        ]
