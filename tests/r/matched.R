# Writes tests/r/matched.json: conditional logistic and finely stratified Cox models of tests/r/models.csv,
# which has missing values, and of R's `infert`. Run from the repository's root.
suppressMessages({
  library(survival); library(jsonlite)
})
d <- read.csv("tests/r/models.csv", na.strings = "", stringsAsFactors = TRUE)
row <- seq_len(nrow(d)) - 1
d$small <- row %/% 3
d$unequal <- floor(sqrt(2 * row))
d$large <- row %% 3
exact <- coxph.control(eps = 1e-11, toler.chol = 1e-13)
fitted_model <- function(terms, sets, rows) {
  clogit(reformulate(c(terms, sprintf("strata(%s)", sets)), "yes"), rows, control = exact)
}

one <- function(terms, sets) {
  rows <- na.omit(d[c("yes", sets, all.vars(reformulate(terms)))])
  m <- fitted_model(terms, sets, rows)
  labels <- attr(terms(reformulate(terms)), "term.labels")
  heights <- sapply(seq_along(labels), function(k) fitted_model(labels[seq_len(k)], sets, rows)$loglik[2])
  list(
    terms = terms, sets = sets, n = m$n, estimates = I(unname(coef(m))), se = I(unname(sqrt(diag(vcov(m))))),
    limits = unname(confint(m)), aic = AIC(m), bic = BIC(m), type1 = I(2 * diff(c(m$loglik[1], heights)))
  )
}
grid <- expand.grid(
  terms = c("b", "b + x + g", "g * s + log(w)"), sets = c("small", "unequal", "large"), stringsAsFactors = FALSE
)

matched <- clogit(case ~ spontaneous + induced + strata(stratum), infert, method = "breslow", control = exact)
many <- rbind(d, d, d)
many$pair <- (seq_len(nrow(many)) - 1) %/% 2 %% 401
cox <- coxph(Surv(time, dead) ~ b + x + g + strata(pair), many, robust = TRUE, control = exact)
write_json(list(
  grid = unname(Map(one, grid$terms, grid$sets)),
  infert = list(
    rows = infert[c("case", "spontaneous", "induced", "age", "stratum")],
    dfbeta = unname(residuals(matched, "dfbeta", collapse = infert$stratum))
  ),
  cox = list(estimates = unname(coef(cox)), se = sqrt(diag(cox$naive.var)), robust = sqrt(diag(cox$var)))
), "tests/r/matched.json", digits = I(11), auto_unbox = TRUE)
