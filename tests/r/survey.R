# Survey-weighted models, by survey and MASS. Writes survey.csv, a simulated sample, and survey.json.
suppressMessages({library(survey); library(jsonlite)})
options(survey.lonely.psu = "adjust")
set.seed(7)
stratum <- rep(1:8, c(2, 3, 2, 5, 4, 2, 3, 1))
unit <- rep(seq_along(stratum), sample(8:35, length(stratum), TRUE))
n <- length(unit)
d <- data.frame(s = stratum[unit], psu = ave(stratum, stratum, FUN = seq_along)[unit], x = round(rnorm(n), 2),
                a = rbinom(n, 1, 0.45), g = sample(c("p", "q", "r"), n, TRUE, c(0.5, 0.3, 0.2)),
                pt = round(runif(n, 0.5, 3), 2))
d$m <- round(0.6 * d$a + rnorm(n), 2)
d$w <- round(exp(rnorm(n, 5 + 0.5 * d$a + 0.1 * d$s, 0.5)), 1)
eta <- 0.4 * d$x + 0.5 * d$a + 0.3 * (d$g == "q") + 0.3 * d$m + rnorm(length(stratum), 0, 0.3)[unit]
d$y <- round(eta + rnorm(n), 2)
d$b <- rbinom(n, 1, plogis(eta - 1))
d$k <- rnbinom(n, size = 2, mu = d$pt * exp(eta))
d$t <- ceiling(rexp(n, exp(eta) / 12))
d$e <- rbinom(n, 1, 0.7)
d$o <- findInterval(eta + rlogis(n), c(-0.5, 0.5, 2)) + 1
d$x[sample(n, 25)] <- NA
d$g[unit == 4] <- NA
d$keep <- as.numeric(!unit %in% c(1, 9) & runif(n) < 0.8)
write.csv(d, "tests/r/survey.csv", row.names = FALSE, na = "")
d$w <- d$w / mean(d$w)
tight <- glm.control(1e-14, 100)
designs <- list(full = svydesign(~psu, strata = ~s, weights = ~w, data = d, nest = TRUE),
                strata = svydesign(~1, strata = ~s, weights = ~w, data = d),
                weights = svydesign(~1, weights = ~w, data = d))
designs$domain <- subset(designs$full, keep == 1)
designs$rows_domain <- subset(designs$strata, keep == 1)
models <- function(design) {
  theta <- suppressWarnings(MASS::glm.nb(k ~ a + x + g + offset(log(pt)), design$variables, w, control = glm.control(1e-12, 100)))$theta
  glm <- function(formula, family) {  # twice, since glm's weights lag one step behind its estimates
    from <- function(start) do.call(svyglm, list(formula, design, family = family, control = tight, start = start))
    from(coef(from(NULL)))
  }
  fits <- list(
    linear = glm(y ~ a + x + g, gaussian()), logistic = glm(b ~ a + x + g, quasibinomial()),
    poisson = glm(k ~ a + x + g + offset(log(pt)), quasipoisson()), risk = glm(b ~ a + x + g, quasipoisson()),
    negative_binomial = glm(k ~ a + x + g + offset(log(pt)), MASS::negative.binomial(theta)),
    cox = svycoxph(Surv(t, e) ~ a + x + g, design),
    breslow = svycoxph(Surv(t, e) ~ a + x + g, design, method = "breslow"),
    ordinal = svyolr(factor(o) ~ a + x + g, design, control = list(reltol = 1e-16)))
  lapply(fits, function(f) {
    b <- coef(f); v <- vcov(f); g <- c("gq", "gr")
    list(estimate = unname(b), se = unname(sqrt(diag(v))), df = degf(design),
         p_g = pf(drop(b[g] %*% solve(v[g, g], b[g])) / 2, 2, degf(design), lower.tail = FALSE))
  })
}
write_json(lapply(designs, models), "tests/r/survey.json", digits = 12, auto_unbox = TRUE)
