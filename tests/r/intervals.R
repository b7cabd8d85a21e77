# Cox models with start and stop times, by survival. Writes intervals.csv, which is simulated, and
# intervals.json. People enter late, begin a treatment, have gaps, and have one event or several.
suppressMessages({library(survival); library(jsonlite)})
set.seed(11)
person <- function(id) {
  edges <- sample(0:12, 1) + cumsum(c(0, sample(1:5, sample(1:4, 1), TRUE)))
  k <- length(edges) - 1
  a <- cummax(rbinom(k, 1, 0.3)); x <- round(rnorm(1) + rnorm(k, 0, 0.3), 2); g <- sample(c("p", "q", "r"), 1)
  again <- rbinom(k, 1, plogis(0.6 * x - 0.5 * a + 0.4 * (g == "q") - 0.3))
  rows <- data.frame(id, site = id %% 9, s = sample(c("u", "v"), 1), w = round(runif(1, 0.5, 3), 1), g, a, x,
                     t0 = edges[-k - 1], t1 = edges[-1], again, once = again * (1:k == k))
  rows[runif(k) > 0.08 | 1:k == k, ]
}
d <- do.call(rbind, lapply(1:45, person))
d <- d[sample(nrow(d)), ]
write.csv(d, "tests/r/intervals.csv", row.names = FALSE)

grid <- expand.grid(ties = c("efron", "breslow"), strata = c(FALSE, TRUE), weights = c(FALSE, TRUE),
                    errors = c("once", "again", "site"), stringsAsFactors = FALSE)
some <- seq(1, nrow(d), 7)
one <- function(case) {
  status <- if (case$errors == "once") "once" else "again"
  right <- paste("a + x + g", if (case$strata) "+ strata(s)")
  d$wt <- if (case$weights) d$w / mean(d$w) else 1
  d$unit <- if (case$errors == "site") d$site else d$id
  robust <- case$weights || case$errors != "once"
  cox <- function(right, data = d) {
    call <- bquote(coxph(.(as.formula(sprintf("Surv(t0, t1, %s) ~ %s", status, right))), data, weights = wt,
                         ties = .(case$ties), model = TRUE, eps = 1e-11, toler.chol = 1e-13))
    if (robust) call$cluster <- quote(unit)
    eval(call)
  }
  fit <- cox(right)
  # A survey's errors count its units as drawn with replacement.
  units <- length(unique(d$unit))
  errors <- function(fit) unname(sqrt(diag(vcov(fit)) * if (case$weights) units / (units - 1) else 1))
  split <- survSplit(as.formula(sprintf("Surv(t0, t1, %s) ~ .", status)), d, cut = 12, episode = "period")
  periods <- cox(sub("^a", "I(a * (period == 1)) + I(a * (period == 2))", right), split)
  found <- list(case = case, estimate = unname(coef(fit)), se = errors(fit),
                martingale = unname(resid(fit))[some],
                dfbeta = unname(resid(fit, "dfbeta", weighted = TRUE))[some, 1],
                periods = unname(coef(periods))[1:2], periods_se = errors(periods)[1:2])
  if (case$weights) return(found)
  # The test takes no account of clusters.
  robust <- FALSE
  plain <- cox(right)
  zph <- cox.zph(plain)
  fixed <- cox(sub("a + x + ", "", right, fixed = TRUE))  # g alone stays the same within a person
  curve <- summary(survfit(fixed, data.frame(g = "q", s = "v")), times = 9)
  c(found, list(deviance = unname(resid(fit, "deviance"))[some], log_likelihood = fit$loglik,
                concordance = unname(fit$concordance["concordance"]), zph = unname(zph$table[, "chisq"]),
                schoenfeld = unname(sort(zph$y[, "x"]))[c(1, 5, 10, 15)], survival = c(curve$surv, curve$std.err)))
}
write_json(lapply(seq_len(nrow(grid)), function(i) one(as.list(grid[i, ]))), "tests/r/intervals.json",
           digits = I(10), auto_unbox = TRUE)
