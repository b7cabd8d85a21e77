# What is worked out from a survey's models, by survey. Reads survey.csv and writes survey_analyses.json.
suppressMessages({library(survey); library(jsonlite)})
options(survey.lonely.psu = "adjust")
d <- read.csv("tests/r/survey.csv", na.strings = "")
d <- d[complete.cases(d) & d$s < 8, ]
d$w <- d$w / mean(d$w)
design <- function(data) svydesign(~psu, strata = ~s, weights = ~w, data = data, nest = TRUE)
full <- design(d)
tight <- glm.control(1e-14, 100)

# The linearised error of any statistic of the weights, from its numerical derivative in each unit's weight.
linearised <- function(statistic) {
  unit <- paste(d$s, d$psu)
  moved <- function(u, by) statistic(d$w * (1 + by * (unit == u)))
  slopes <- rbind(sapply(unique(unit), function(u) (moved(u, 1e-3) - moved(u, -1e-3)) / 2e-3))
  totals <- t(slopes)[match(unit, unique(unit)), , drop = FALSE] * (!duplicated(unit)) / d$w
  list(estimate = unname(statistic(d$w)), se = unname(as.vector(SE(svytotal(totals, full)))))
}
standardised <- function(fit, predicted) function(w, among = 1) {
  model <- fit(cbind(d, v = w))
  sapply(0:1, function(value) weighted.mean(predicted(model, transform(d, a = value)), w * among))
}
response <- function(model, data) predict(model, data, type = "response")
risks <- standardised(function(data) glm(b ~ a * x + g, quasibinomial, data, v, control = tight), response)
means <- list(
  linear = linearised(standardised(function(data) lm(y ~ a * x + g, data, weights = v), response)),
  logistic = linearised(risks),
  cox = linearised(standardised(
    function(data) coxph(Surv(t, e) ~ a * x + g, data, v, ties = "breslow", robust = FALSE, model = TRUE, eps = 1e-11),
    function(model, data) summary(survfit(model, data, se.fit = FALSE), times = 5)$surv[1, ])))
margins <- svypredmeans(svyglm(y ~ x + g, full), ~factor(a))

# Mantel and Haenszel's ratios, as functions of the twelve cells' totals.
cells <- svytotal(~cell, update(full, cell = paste0(g, c("d", "c", "b", "a")[1 + b + 2 * a])))
ratio <- function(r, s) {
  total <- function(term) paste(sapply(c("p", "q", "r"), function(k)
    gsub("([ABCD])", paste0("cell", k, "\\L\\1"), paste(term, "/ (A + B + C + D)"), perl = TRUE)), collapse = " + ")
  found <- svycontrast(cells, str2lang(sprintf("log((%s) / (%s))", total(r), total(s))))
  unname(c(coef(found), SE(found)))
}
aic <- function(formula) unname(extractAIC(svyglm(formula, full, family = quasibinomial(), control = tight))["AIC"])
write_json(list(
  means = means, difference = linearised(function(w) diff(risks(w))),
  odds_ratio = linearised(function(w) diff(qlogis(risks(w, among = d$a)))), svypredmeans = unname(as.vector(SE(margins))),
  tables = list(logistic = ratio("A * D", "B * C"), risk = ratio("A * (C + D)", "C * (A + B)")),
  aic = list(all = aic(b ~ a + x + g + pt), pt = aic(b ~ a + x + g)),
  quartiles = unname(coef(svyquantile(~y, full, 1:3 / 4, ci = FALSE)))
), "tests/r/survey_analyses.json", digits = 12, auto_unbox = TRUE)
