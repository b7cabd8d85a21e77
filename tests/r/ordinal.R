# Writes tests/r/ordinal.json: proportional-odds models of tests/r/models.csv, which has missing values and
# unequal categories. Run from the repository's root.
suppressMessages({
  library(ordinal); library(MASS); library(jsonlite)
})
d <- read.csv("tests/r/models.csv", na.strings = "", stringsAsFactors = TRUE)
d$grade <- ordered(findInterval(d$y, c(2, 2.5, 3.5, 5)))
exact <- clm.control(gradTol = 1e-10)
fitted_model <- function(terms, data, ...) clm(reformulate(terms, "grade"), data = data, control = exact, ...)

one <- function(terms) {
  rows <- na.omit(d[c("grade", "site", all.vars(reformulate(terms)))])
  m <- fitted_model(terms, rows)
  slopes <- names(m$beta)
  # Each row's score, by central differences of its log-probability.
  x <- model.matrix(reformulate(terms), rows)[, slopes, drop = FALSE]
  y <- as.integer(rows$grade)
  by_row <- function(p) {
    cuts <- c(-Inf, p[seq_along(m$alpha)], Inf)
    eta <- drop(x %*% p[slopes])
    log(plogis(cuts[y + 1] - eta) - plogis(cuts[y] - eta))
  }
  scores <- sapply(seq_along(coef(m)), function(j) {
    h <- replace(0 * coef(m), j, 1e-5 * sqrt(vcov(m)[j, j]))
    (by_row(coef(m) + h) - by_row(coef(m) - h)) / (2 * h[j])
  })
  pulls <- scores %*% vcov(m)
  groups <- length(unique(rows$site))
  labels <- attr(terms(m), "term.labels")
  gain <- function(k) 2 * (logLik(fitted_model(c("1", labels[seq_len(k)]), rows)) -
                           logLik(fitted_model(c("1", labels[seq_len(k - 1)]), rows)))
  list(
    terms = terms, n = nobs(m), estimates = unname(coef(m)), aic = AIC(m), bic = BIC(m),
    se = list(
      classical = unname(sqrt(diag(vcov(m)))), HC0 = unname(sqrt(colSums(pulls^2))),
      cluster = unname(sqrt(colSums(rowsum(pulls, rows$site)^2) * groups / (groups - 1)))
    ),
    type1 = I(sapply(seq_along(labels), gain)), null = as.numeric(logLik(fitted_model("1", rows))),
    probabilities = unname(fitted(m)[1:5]),
    dfbetas = unname(t(t(pulls) / sqrt(diag(vcov(m))))[1:3, slopes, drop = FALSE])
  )
}

table <- clm(Sat ~ Infl + Type + Cont, weights = Freq, data = housing, control = exact)
write_json(list(
  grid = lapply(c("b", "b + x + g", "g * s + log(w)", "b * x * s"), one),
  housing = list(rows = housing, estimates = unname(table$beta), se = unname(sqrt(diag(vcov(table)))[-(1:2)]))
), "tests/r/ordinal.json", digits = I(11), auto_unbox = TRUE)
