# Rubin's rules and D1 on fixed completed datasets, by mice, mitml, survival, MASS, ordinal, sandwich and survey.
# tests/imputation/completing.py makes the same datasets.
suppressMessages({library(mice); library(survival); library(survey); library(jsonlite)})
whole <- read.csv("tests/r/models.csv", na.strings = c("", "NA"))
whole <- whole[complete.cases(whole), ]
n <- nrow(whole)
holes <- c(x = 4, g = 7, b = 9, y = 11, yes = 13)
completed <- lapply(1:5, function(k) {
  d <- whole
  for (column in names(holes)) {
    rows <- which(seq_len(n) %% holes[[column]] == 0)
    d[rows, column] <- whole[(rows * (k + 1) + k) %% n + 1, column]
  }
  d$grade <- factor(findInterval(whole$y, c(2, 2.5, 3.5, 5)))
  d$ending <- factor(d$dead * rep_len(c(1, 2, 1, 3, 1), n))
  d
})
tight <- glm.control(1e-14, 100)
exact <- coxph.control(1e-12, 1e-13, 100)
on <- function(outcome, terms, more = "") as.formula(paste(outcome, "~", terms, more), parent.frame())
rate <- "+ offset(log(pt))"

# mice's own route, for the models whose classical errors it reads itself.
by_mice <- function(fit) {
  fits <- function(terms) as.mira(lapply(completed, function(d) fit(terms, d)))
  full <- fits("b + x + g")
  table <- pool(full)$pooled
  list(estimate = table$estimate, std_error = sqrt(table$t), df = table$df, fmi = table$fmi,
       p_value = summary(pool(full))$p.value, d1 = unname(D1(full, fits("b + x"))$result[1, c(1, 3, 4)]))
}
# The same rules on any estimates and covariances.
by_parts <- function(fit, covariance = vcov, df = df.residual) {
  fits <- lapply(completed, function(d) fit("b + x + g", d))
  names <- grep("|", names(coef(fits[[1]])), fixed = TRUE, value = TRUE, invert = TRUE)
  q <- sapply(fits, function(f) coef(f)[names])
  u <- sapply(fits, function(f) covariance(f)[names, names], simplify = "array")
  dfcom <- df(fits[[1]])
  each <- lapply(seq_along(names), function(j) pool.scalar(q[j, ], u[j, j, ], n = dfcom + 1, k = 1))
  part <- function(name) sapply(each, `[[`, name)
  g <- c("gb", "gc")
  test <- mitml:::.D1(q[g, ], u[g, g, ], dfcom)
  list(estimate = part("qbar"), std_error = sqrt(part("t")), df = part("df"), fmi = part("fmi"),
       p_value = 2 * pt(-abs(part("qbar")) / sqrt(part("t")), part("df")),
       d1 = c(test$F, test$v, pf(test$F, 2, test$v, lower.tail = FALSE)))
}
linear <- function(terms, d) lm(on("y", terms), d)
logistic <- function(terms, d) glm(on("yes", terms), binomial, d, control = tight)
cox <- function(terms, d, ...) coxph(on("Surv(time, dead)", terms), d, control = exact, ...)
events <- function(f) f$nevent - length(coef(f))
sampled <- function(d) svydesign(~site, weights = ~pt, data = d)
units <- function(f) length(unique(whole$site)) - 1
negative_binomial <- function(terms, d) MASS::glm.nb(on("k", terms, rate), d, control = glm.control(1e-13, 200))

write_json(list(
  linear = by_mice(linear),
  log_linear = by_mice(function(terms, d) lm(on("log(y)", terms), d)),
  logistic = by_mice(logistic),
  poisson = by_mice(function(terms, d) glm(on("k", terms, rate), poisson, d, control = tight)),
  negative_binomial = by_mice(negative_binomial),
  cox = by_mice(cox),
  risk_ratio = by_parts(function(terms, d) glm(on("yes", terms), poisson, d, control = tight), sandwich::sandwich),
  ordinal = by_parts(function(terms, d) ordinal::clm(on("grade", terms), data = d, gradTol = 1e-10)),
  cause_specific = by_parts(function(terms, d) coxph(on("Surv(time, ending == 1)", terms), d, control = exact),
                            df = events),
  fine_gray = by_parts(function(terms, d) {
    long <- finegray(Surv(time, ending) ~ b + x + g + row, transform(d, row = seq_len(n)), etype = "1")
    coxph(on("Surv(fgstart, fgstop, fgstatus)", terms), long, fgwt, cluster = row, control = exact)
  }, df = events),
  `linear HC3` = by_parts(linear, sandwich::vcovHC),
  `logistic HC3` = by_parts(logistic, sandwich::vcovHC),
  `cox HC0` = by_parts(function(terms, d) cox(terms, d, robust = TRUE), df = events),
  `linear survey` = by_parts(function(terms, d) svyglm(on("y", terms), sampled(d)), df = units),
  `logistic survey` = by_parts(function(terms, d) svyglm(on("yes", terms), sampled(d), family = quasibinomial,
                                                         control = tight), df = units),
  `cox survey` = by_parts(function(terms, d) svycoxph(on("Surv(time, dead)", terms), sampled(d), control = exact),
                          df = units)
), "tests/r/pooling.json", digits = 12, auto_unbox = TRUE)
