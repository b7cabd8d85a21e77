# Marginal estimates by brute force: every row is predicted, and every derivative is numerical.
# The output holds two public datasets: `veteran` (Kalbfleisch and Prentice 1980, from survival, LGPL-2 or
# later) and `Insurance` (Baxter, Coutts and Ross 1980, from MASS, GPL-2 or GPL-3).
# Needs survival, MASS and jsonlite. Run from the repository's root.
suppressMessages({library(survival); library(jsonlite)})
example <- function(name) read.csv(sprintf("engine/examples/%s.csv", name), stringsAsFactors = TRUE)
slopes <- function(f, at) sapply(seq_along(at), function(k) {
  step <- replace(0 * at, k, 1e-6 * max(abs(at[k]), 1e-3))
  (f(at + step) - f(at - step)) / (2 * step[k])
})
delta <- function(f, m) { g <- slopes(f, coef(m)); c(f(coef(m)), sqrt(drop(g %*% vcov(m) %*% g))) }
setting <- function(d, column, value) { d[[column]][] <- value; d }
out <- list()

# With a modifier, the average is over the exposed. A rate is expected events over time at risk.
exposed <- function(m, d, column) delta(function(beta) {
  m$coefficients <- beta
  rows <- d[d[[column]] == "yes", ]
  means <- sapply(c("no", "yes"), function(x) mean(predict(m, setting(rows, column, x), type = "response")))
  diff(family(m)$linkfun(means))
}, m)
f <- transform(example("fev"), high = fev >= 2.93)
r <- transform(example("rotterdam"), died = death == "yes")
out$linear_interaction <- exposed(glm(fev ~ smoke * age + sex, gaussian, f), f, "smoke")
out$logistic_interaction <- exposed(glm(high ~ smoke * age + sex, binomial, f, epsilon = 1e-13), f, "smoke")
out$rate_interaction <- exposed(glm(died ~ hormone * size + age + offset(log(days)), poisson, r, epsilon = 1e-13), r, "hormone")

claims <- MASS::Insurance
claims[c("Group", "Age")] <- lapply(claims[c("Group", "Age")], factor, ordered = FALSE)
m <- glm(Claims ~ Group + District + Age + offset(log(Holders)), poisson, claims, epsilon = 1e-13)
out$insurance <- list(data = claims, rates = sapply(levels(claims$Group), simplify = FALSE, function(x) delta(function(beta) {
  m$coefficients <- beta
  sum(predict(m, setting(claims, "Group", x), type = "response")) / sum(claims$Holders)
}, m)))

# The marginal hazard ratio. `alive` has the two standardised curves at the event times `t`.
# Their expected numbers at risk and events become weighted rows of a two-group Cox model.
two_groups <- function(alive, t, time, group) {
  before <- rbind(1, head(alive, -1))
  share <- before %*% diag(as.vector(table(group)))
  at_risk <- sapply(t, function(u) sum(time >= u)) * share / rowSums(share)
  events <- at_risk * log(before / alive)
  # Given a constant for each time, Cox's partial likelihood is that of the events' split between groups.
  known <- rowSums(at_risk) > 0
  split <- suppressWarnings(glm(events[known, 2:1] ~ 1, quasibinomial, offset = log(at_risk[known, 2] / at_risk[known, 1]), epsilon = 1e-14))
  coef(split)[[1]]
}
hazard_ratio <- function(formula, d, column, values, ties = "efron", end = Inf, rows = TRUE) {
  m <- coxph(formula, d, ties = ties, model = TRUE)
  time <- m$y[, "time"]
  t <- sort(unique(time[m$y[, "status"] == 1 & time <= end]))
  base <- suppressWarnings(basehaz(m, centered = FALSE))
  cell <- if (is.null(base$strata)) rep("all", nrow(d)) else as.character(m$model[[grep("strata", names(m$model))]])
  parts <- if (is.null(base$strata)) list(all = base) else split(base, base$strata)
  hazard <- sapply(parts, function(b) c(0, b$hazard)[findInterval(t, b$time) + 1])[, cell]
  alive <- sapply(values, function(x) {
    risk <- exp(drop(model.matrix(m, setting(d, column, x)) %*% coef(m)))
    colMeans(exp(-t(hazard) * risk)[rows, ])
  })
  compared <- d[[column]] %in% values
  two_groups(alive, t, time[compared], factor(d[[column]][compared], values))
}
v <- veteran
lung <- Surv(time, status) ~ trt + celltype + karno + age
out$veteran <- list(
  data = v[c("time", "status", "trt", "celltype", "karno", "age")],
  crude = coef(coxph(Surv(time, status) ~ trt, v))[[1]],
  no_covariates = hazard_ratio(Surv(time, status) ~ trt, v, "trt", 1:2),
  efron = hazard_ratio(lung, v, "trt", 1:2),
  breslow = hazard_ratio(lung, v, "trt", 1:2, "breslow"),
  to_100 = hazard_ratio(lung, v, "trt", 1:2, end = 100),
  level = hazard_ratio(lung, v, "celltype", c("adeno", "squamous")),
  modified = hazard_ratio(Surv(time, status) ~ trt * karno + age, v, "trt", 1:2, rows = v$trt == 2)
)

# Its standard error with Breslow's ties, where each jump of the hazard has the variance events / S0^2.
m <- coxph(lung, v, ties = "breslow")
t <- sort(unique(v$time[v$status == 1]))
deaths <- as.vector(table(v$time[v$status == 1]))
matrices <- lapply(1:2, function(x) model.matrix(m, setting(v, "trt", x)))
s0 <- function(beta) { risk <- exp(model.matrix(m) %*% beta); sapply(t, function(u) sum(risk[v$time >= u])) }
ratio <- function(beta, jumps) {
  alive <- sapply(matrices, function(x) colMeans(exp(-outer(exp(drop(x %*% beta)), cumsum(jumps)))))
  two_groups(alive, t, v$time, v$trt)
}
jumps <- deaths / s0(coef(m))
by_jump <- slopes(function(j) ratio(coef(m), j), jumps)
out$veteran$breslow_error <- sqrt(delta(function(beta) ratio(beta, deaths / s0(beta)), m)[2]^2 + sum(by_jump^2 * jumps^2 / deaths))

death <- function(more) hazard_ratio(as.formula(paste("Surv(days, died) ~ hormone + age + log(nodes + 1)", more)), r, "hormone", c("no", "yes"))
out$rotterdam <- list(marginal = death("+ size"), without_size = death(""), size_as_strata = death("+ strata(size)"))
write_json(out, "tests/r/marginal.json", digits = NA, auto_unbox = TRUE, dataframe = "columns")
