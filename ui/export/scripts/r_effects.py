"""The R script's change in estimate and PTE."""

from collections.abc import Sequence

from engine.model.fit import Fit
from ui.export.scripts.language import comment, fill, lines
from ui.export.scripts.plan import Contrast, Mediated
from ui.export.scripts.r_language import R
from ui.export.scripts.r_model import RModel
from ui.export.scripts.remarks import CHANGE_NOTE, HAZARD_NOTE, MARGINAL_NOTE, SEPARATION_NOTE

_AT = """
    # The same rows with the exposure set to one value.
    at <- function(data, value) {
      <<exposure>>[] <- value
      data
    }
    """
_COEFFICIENT = """
    conditional <- function(formula, data) {
      model <- fit_model(formula, data)
      name <- <<name>>
      wald(coef(model)[[name]], sqrt(covariance(model, data)[name, name]), test_df(model, data))
    }
    """
_CONTRAST = """
    # The weights on the coefficients that compare the exposure's two values.
    contrast_in <- function(formula, data) {
      model <- fit_model(formula, data)
      x <- function(value) model.matrix(<<terms>>, at(data, value))
      <<average>> / distance
    }

    conditional <- function(formula, data) {
      model <- fit_model(formula, data)
      beta <- coef(model, complete = FALSE)
      weights <- contrast[names(beta)]
      variance <- drop(weights %*% covariance(model, data) %*% weights)
      wald(sum(weights * beta), sqrt(variance), test_df(model, data))
    }
    """
_MEANS = """
    # Standardise: predict every row at each value, average, and compare the averages.
    marginal <- function(formula, data) {
      model <- fit_model(formula, data)
      average <- function(value) mean(predict(model, at(data, value), type = "response")<<rows>>)
      link <- family(model)$linkfun
      (link(average(high)) - link(average(low))) / distance
    }
    """
_SURVIVAL = """
    <<note>>
    marginal <- function(formula, data) {
      if (identical(all.vars(formula[[3]]), <<exposure>>)) {
        return(conditional(formula, data)$estimate)  # the hazards are proportional already
      }
      model <- fit_model(formula, data)
      beta <- coef(model, complete = FALSE)
      risk <- function(data) {
        x <- model.matrix(model, data)[, names(beta), drop = FALSE]
        exp(drop(sweep(x, 2, model$means[names(beta)]) %*% beta))
      }
      time <- model$y[, "time"]
      event <- model$y[, "status"] == 1
      moments <- sort(unique(time[event & time <= horizon]))
      strata <- model$model[startsWith(names(model$model), "strata(")]
      stratum <- as.integer(interaction(cbind(strata, all = 1), drop = TRUE))

      own <- risk(data)
      baseline <- function(rows) {
        rows <- rows[order(time[rows])]
        failed <- rows[event[rows]]
        at_risk <- rev(cumsum(rev(own[rows])))[match(time[failed], time[rows])]
        <<efron>>
        c(0, cumsum(1 / at_risk))[findInterval(moments, time[failed]) + 1]
      }
      hazard <- do.call(cbind, lapply(split(seq_along(time), stratum), baseline))
      curve <- function(value) {
        moved <- risk(at(data, value))
        pmax(apply(hazard, 1, function(h) mean(exp(-h[stratum] * moved)<<rows>>)), 1e-12)
      }
      alive <- cbind(curve(low), curve(high))

      before <- rbind(1, head(alive, -1))
      share <- before %*% diag(c(sum(<<low>>), sum(<<high>>)))
      followed <- sapply(moments, function(t) sum(time >= t & (<<low>> | <<high>>)))
      events <- followed * share / rowSums(share) * log(before / alive)
      score <- function(b) sum(events[, 2] - rowSums(events) * plogis(b + log(share[, 2] / share[, 1])))
      uniroot(score, c(-30, 30), tol = 1e-12)$root
    }
    """
_EFRON = """
    among_ties <- function(f) ave(own[failed], time[failed], FUN = f)
    at_risk <- at_risk - (among_ties(seq_along) - 1) * among_ties(mean)  # Efron's method
    """
_SEPARATES = """
    errors <- function(data) sqrt(diag(<<classical>>))
    usual <- errors(m)
    separates <- function(data) any(errors(data) > 100 * usual, na.rm = TRUE)
    """
_CHANGE = """
    effect_without <- function(columns) <<judged>>
    crude <- effect_without(covariates)
    adjusted <- effect_without(character())
    overall_change <- data.frame(crude, adjusted, percent_change = percent_change(crude, adjusted))
    cat("\\nChange in the <<kind>>estimate\\n")
    print(overall_change, row.names = FALSE)
    """
_COVARIATES = """
    dropped <- sapply(covariates, effect_without)
    alone <- sapply(covariates, function(name) effect_without(setdiff(covariates, name)))
    change_table <- data.frame(
      without = dropped, percent_change = percent_change(dropped, adjusted),
      alone, percent_alone = percent_change(crude, alone)
    )
    cat("\\nBy covariate\\n")
    print(change_table)
    """
_SPLIT = """
    explained <- function(data) {
      total <- <<total>>
      direct <- <<direct>>
      cbind(total, direct, indirect = total - direct, pte = percent_change(total, direct))
    }
    pte_table <- explained(m)
    cat("\\nTotal and direct effects, and the PTE in percent\\n")
    print(pte_table)
    """
_BOOTSTRAP = """
    # Resample <<units>> once for all models. A resample that loses a level does not count.
    # R's random numbers are not Covary's, so the limits agree only within simulation error.
    set.seed(<<seed>>)
    x <- model.matrix(fit_model(mediated, m))
    <<clusters>>
    <<separates>>
    draws <- replicate(<<reps>>, {
      rows <- <<rows>>
      whole <- qr(cbind(1, x)[rows, ])$rank == qr(cbind(1, x))$rank
      if (whole<<finite>>) explained(m[rows, ]) else pte_table * NA
    })

    limits <- function(measure, quantity) {
      value <- pte_table[measure, quantity]
      resampled <- na.omit(draws[measure, quantity, ])
      tails <- (1 + c(-1, 1) * confidence) / 2
      <<limits>>
      data.frame(measure, quantity, estimate = value, conf_low = ends[[1]], conf_high = ends[[2]])
    }
    wanted <- expand.grid(rownames(pte_table), c("indirect", "pte"), stringsAsFactors = FALSE)
    pte_limits <- do.call(rbind, Map(limits, wanted[[1]], wanted[[2]]))
    cat("\\nBootstrap limits (<<interval>>)\\n")
    print(pte_limits, row.names = FALSE)
    """
_LIMITS = {
    "percentile": "ends <- quantile(resampled, tails)",
    "normal": "ends <- value + qnorm(tails) * sd(resampled)",
    "bias_corrected": "bias <- qnorm(mean(resampled < value))\n"
    "ends <- quantile(resampled, pnorm(2 * bias + qnorm(tails)))",
}
_NAMES = ("low", "high", "distance", "horizon")


class RScript(RModel):
    def effects(self, contrasts: Sequence[Contrast]) -> list[str]:
        measure, fit = contrasts[0].conditional, contrasts[0].fit
        standardised = next((each for each in contrasts if each.marginal), None)
        averaged = self.averaged_column and self.column(self.averaged_column, "data")
        parts = []
        if standardised or self.lone_coefficient is None:
            parts.append(fill(_AT, exposure=self.column(measure.exposure, "data")))
        if self.lone_coefficient is None:
            terms = "delete.response(terms(model))" if fit.family.has_intercept else "model"
            differences = "(x(high) - x(low))" + (averaged and f"[{averaged}, , drop = FALSE]")
            average = f"colMeans({differences})"
            if fit.spec.exposure_time:
                times = self.column(fit.spec.exposure_time, "data") + (averaged and f"[{averaged}]")
                average = f"apply({differences}, 2, weighted.mean, {times})"
            parts.append(fill(_CONTRAST, terms=terms, average=average))
        else:
            (level,) = fit.design.layout.columns[self.lone_coefficient].parts
            name = self.r_name(measure.exposure) + (level if isinstance(level, str) else "")
            parts.append(fill(_COEFFICIENT, name=R.literal(name)))
        if standardised:
            rows = averaged and f"[{averaged}]"
            template = fill(_MEANS, rows=rows) if standardised.time is None else self._survival(fit, rows)
            parts.append(lines(MARGINAL_NOTE, "#", template))
        return parts

    def _survival(self, fit: Fit, rows: str) -> str:
        low, high = (self.column(name, "data") for name in self.group_columns)
        exposure = R.literal(self.r_name(self.plan.contrasts[0].conditional.exposure))
        efron = fill(_EFRON) * (fit.spec.ties == "efron")
        return fill(
            _SURVIVAL,
            note=comment(HAZARD_NOTE),
            exposure=exposure,
            efron=efron,
            rows=rows,
            low=low,
            high=high,
        )

    def _setting(self, contrast: Contrast, formula: str, frame: str) -> str:
        weights = f"contrast <- contrast_in({formula}, {frame})" if self.lone_coefficient is None else ""
        return lines(self.comparison(contrast, frame, _NAMES), weights)

    def _with_intercept(self, contrast: Contrast) -> str:
        if self.plan.fit is None or contrast.fit.spec.intercept == self.plan.fit.spec.intercept:
            return ""
        note = "# A factor stood in for the intercept, and must not take it along when dropped."
        return lines(note, "full <- update(full, . ~ . + 1)")

    def change(self, contrast: Contrast) -> list[str]:
        covariates = contrast.conditional.covariates
        judged = (
            "marginal(without(full, columns), d)"
            if contrast.marginal
            else "conditional(without(full, columns), d)$estimate"
        )
        return [
            self._with_intercept(contrast),
            self._setting(contrast, "full", "d"),
            fill(
                """
                covariates <- <<covariates>>
                exposure_table <- rbind(
                  crude = conditional(without(full, covariates), d),
                  adjusted = conditional(full, d)
                )
                cat("\\nThe exposure's estimate\\n")
                print(exposure_table)
                """,
                covariates=self.names(covariates),
            ),
            lines(CHANGE_NOTE, fill(_CHANGE, judged=judged, kind="marginal " * bool(contrast.marginal)))
            if covariates
            else "",
            fill(_COVARIATES) if covariates else "",
        ]

    def mediation(self, mediated: Mediated) -> list[str]:
        contrast, fit = mediated.contrast, mediated.contrast.fit

        def estimates(formula: str) -> str:
            found = [f"coefficients = conditional({formula}, data)$estimate"]
            return (
                f"c({R.listed([f'marginal = marginal({formula}, data)'] * bool(contrast.marginal) + found)})"
            )

        cluster = fit.spec.cluster and self.column(fit.spec.cluster, "m")
        may_separate, classical = bool(fit.family.bounds), "vcov(fit_model(mediated, data))"
        if fit.spec.status and fit.robust:
            classical = "fit_model(mediated, data)$naive.var"
        bootstrap = fill(
            _BOOTSTRAP,
            units="whole clusters" if cluster else "rows",
            seed=mediated.seed % 2**31,
            reps=mediated.reps,
            clusters=f"clusters <- split(seq_len(nrow(m)), {cluster}, drop = TRUE)" if cluster else "",
            rows="unlist(sample(clusters, replace = TRUE))" if cluster else "sample(nrow(m), replace = TRUE)",
            separates=lines(SEPARATION_NOTE, fill(_SEPARATES, classical=classical)) * may_separate,
            finite=" && !separates(m[rows, ])" * may_separate,
            limits=_LIMITS[mediated.interval],
            interval=mediated.interval.replace("_", "-"),
        )
        return [
            lines(
                "# The models with and without the mediators use the same rows.",
                f"m <- d[complete.cases(d[{self.names(mediated.mediators)}]), ]",
                *self.factors(fit, mediated.mediators, "m"),
                "" if self.plan.change else self._with_intercept(contrast),
                f"mediated <- update(full, . ~ . + {' + '.join(map(self.r_name, mediated.mediators))})",
            ),
            self._setting(contrast, "mediated", "m"),
            fill(_SPLIT, total=estimates("full"), direct=estimates("mediated")),
            bootstrap if mediated.reps else "",
        ]
