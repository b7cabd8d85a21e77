# Weighting and doubly robust estimates, from stacked estimating equations that are differentiated
# numerically. Needs survival, survey, numDeriv and jsonlite.
library(survival)
d <- read.csv("tests/r/models.csv", na.strings = "")
d$one <- 1
names(d)[names(d) == "w"] <- "v"  # w is for weights here
d$stratum <- d$site > 20
d$long <- d$pt > 1.5

tilts <- list(weighting = function(p) 1, weighting_exposed = function(p) p, overlap = function(p) p * (1 - p))
weight <- function(tilt, p, a) tilt(p) / ifelse(a, p, 1 - p)

# The covariance of the columns' totals.
meat <- function(psi, d, design) {
  if (design == "rows") return(crossprod(psi))
  strata <- if (design == "survey") ~stratum
  vcov(survey::svytotal(psi, survey::svydesign(~site, strata = strata, weights = ~one, data = d, nest = TRUE)))
}
sandwich <- function(psi, theta, d, design) {
  stopifnot(max(abs(colSums(psi(theta)))) < 1e-5)
  bread <- solve(numDeriv::jacobian(function(t) colSums(psi(t)), theta))
  bread %*% meat(psi(theta), d, design) %*% t(bread)
}
tight <- glm.control(1e-14, 100)

prepared <- function(formula, exposure, low, high, covariates, design) {
  d <- d[complete.cases(d[c(all.vars(formula), exposure, all.vars(covariates))]), ]
  d$s_weight <- if (design == "survey") d$pt else 1
  d$a <- d[[exposure]] == high
  d$both <- d$a | d[[exposure]] == low
  z <- model.matrix(covariates, d)
  gamma <- glm.fit(z, d$a, d$s_weight * d$both, family = quasibinomial(), control = tight)$coefficients
  list(d = d, z = z, gamma = gamma)
}

by_means <- function(formula, family, exposure, low, high, covariates, design = "rows") {
  with(prepared(formula, exposure, low, high, covariates, design), {
    a <- d$a
    s <- d$s_weight * d$both
    d[[exposure]] <- factor(d[[exposure]])
    y <- model.response(model.frame(formula, d))
    at <- function(value) {
      d[[exposure]][] <- value
      model.matrix(formula, d)
    }
    x <- model.matrix(formula, d)
    beta <- glm.fit(x, y, d$s_weight, family = family, control = tight)$coefficients
    x0 <- at(low)
    x1 <- at(high)
    # Each method's equations for its two means, which are linear in them.
    equations <- lapply(tilts, function(tilt) function(mu, p, beta) {
      weight(tilt, p, a) * cbind((1 - a) * (y - mu[1]), a * (y - mu[2]))
    })
    equations$doubly_robust <- function(mu, p, beta) {
      m0 <- family$linkinv(drop(x0 %*% beta))
      m1 <- family$linkinv(drop(x1 %*% beta))
      cbind(m0 + (1 - a) * (y - m0) / (1 - p) - mu[1], m1 + a * (y - m1) / p - mu[2])
    }
    lapply(equations, function(own) {
      psi <- function(theta) {
        p <- plogis(drop(z %*% theta[2 + seq_along(gamma)]))
        b <- tail(theta, length(beta))
        cbind(s * own(theta[1:2], p, b), s * z * (a - p), d$s_weight * x * (y - family$linkinv(drop(x %*% b))))
      }
      sums <- function(mu) colSums(psi(c(mu, mu, gamma, beta)))[1:2]
      mu <- sums(0) / (sums(0) - sums(1))
      v <- sandwich(psi, c(mu, gamma, beta), d, design)[1:2, 1:2]
      error <- function(g) sqrt(drop(g %*% v %*% g))
      list(difference = c(diff(mu), error(c(-1, 1))), ratio = c(mu[2] / mu[1], error(c(-1, 1) / mu)))
    })
  })
}

# Cox's score is no sum of independent rows, so its slope in the propensity comes from refits.
by_hazards <- function(exposure, low, high, covariates, ties, design = "rows") {
  with(prepared(Surv(time, dead) ~ 1, exposure, low, high, covariates, design), {
    p <- plogis(drop(z %*% gamma))
    s <- d$s_weight * d$both
    steps <- (z * s * (d$a - p)) %*% solve(crossprod(z, z * s * p * (1 - p)))
    lapply(tilts, function(tilt) {
      weights <- function(gamma) (s * weight(tilt, plogis(drop(z %*% gamma)), d$a))[d$both]
      whole <- function(own, estimate) {
        parts <- steps %*% numDeriv::grad(estimate, gamma)
        parts[d$both] <- parts[d$both] + own
        c(estimate(gamma), sqrt(meat(parts, d, design)))
      }
      cox <- function(gamma) {
        w <- weights(gamma)
        coxph(Surv(time, dead) ~ a, d[d$both, ], w, ties = ties, eps = 1e-11, model = TRUE)
      }
      curve <- function(w) {
        rows <- d$a[d$both]
        summary(survfit(Surv(time, dead) ~ 1, d[d$both, ][rows, ], w[rows], se.fit = FALSE), times = 5)$surv
      }
      w <- weights(gamma)
      pull <- sapply(seq_along(w), function(i) {
        (curve(replace(w, i, w[i] * 1.0001)) - curve(replace(w, i, w[i] * 0.9999))) / 2e-4
      })
      list(
        log_ratio = whole(residuals(cox(gamma), "dfbeta"), function(g) unname(coef(cox(g)))),
        survival = whole(pull, function(g) curve(weights(g)))
      )
    })
  })
}

diagnostics <- with(prepared(y ~ b, "b", 0, 1, ~ x + g, "rows"), {
  p <- plogis(drop(z %*% gamma))
  x <- cbind(d$x, model.matrix(~ g - 1, d))
  variance <- function(rows) diag(cov.wt(x[rows, ], method = "ML")$cov)
  lapply(tilts, function(tilt) {
    w <- weight(tilt, p, d$a)
    average <- function(rows) apply(x[rows, ], 2, weighted.mean, w[rows])
    list(
      balance = unname((average(d$a) - average(!d$a)) / sqrt((variance(d$a) + variance(!d$a)) / 2)),
      size = as.vector(tapply(w, d$a, function(w) sum(w)^2 / sum(w^2))),
      largest = as.vector(tapply(w, d$a, function(w) max(w) / sum(w)))
    )
  })
})

results <- list(
  linear = by_means(y ~ b + x + g, gaussian(), "b", 0, 1, ~ x + g),
  logged = by_means(log(y) ~ b * x + poly(v, 2, raw = TRUE), gaussian(), "b", 0, 1, ~ x + v + I(v^2)),
  logistic = by_means(yes ~ b * s + x, quasibinomial(), "b", 0, 1, ~ s + x),
  risk_ratio = by_means(yes ~ s + x + b, quasipoisson(), "s", "f", "m", ~ x + b),
  three_levels = by_means(k ~ g + x + s, quasipoisson(), "g", "a", "c", ~ x + s),
  clustered = by_means(yes ~ b + x + g, quasibinomial(), "b", 0, 1, ~ x + g, "clusters"),
  survey = by_means(yes ~ g + x + b, quasibinomial(), "g", "a", "b", ~ x + b, "survey"),
  cox = by_hazards("b", 0, 1, ~ x + g, "breslow"),
  efron = by_hazards("b", 0, 1, ~ x + long, "efron"),
  survey_cox = by_hazards("g", "a", "c", ~ x + b, "breslow", "survey"),
  diagnostics = diagnostics
)
jsonlite::write_json(results, "tests/r/propensity.json", digits = 12, auto_unbox = TRUE)
