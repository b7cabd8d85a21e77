# Crude curves, medians, restricted means and log-rank tests. Needs survival, survey and jsonlite.
library(survival); library(survey); library(jsonlite)
set.seed(18); n <- 150
d <- data.frame(g = sample(c("a", "b", "c"), n, TRUE), s = sample(1:3, n, TRUE), w = round(runif(n, 0.5, 4), 1),
                unit = sample(1:25, n, TRUE), start = sample(c(0, 0, 0, 0, 1:5), n, TRUE))
d$time <- d$start + ceiling(rexp(n, c(a = 0.08, b = 0.12, c = 0.15)[d$g]))
d$ending <- sample(0:2, n, TRUE, c(0.2, 0.55, 0.25)); d$dead <- as.numeric(d$ending > 0); d$layer <- d$unit %% 4
write.csv(d, "tests/r/curves.csv", row.names = FALSE)
at <- c(1, 4, 9, 14); horizon <- 12
points <- function(k, state = NULL) {
  x <- summary(k, times = at); own <- function(v) if (is.null(state)) v else v[, state]
  list(estimate = own(if (is.null(state)) x$surv else x$pstate), std_error = own(x$std.err),
       conf_low = own(x$lower), conf_high = own(x$upper))
}
plain <- function(y) {
  k <- survfit(y ~ g, d); x <- summary(k, rmean = horizon)$table
  list(points = points(k), at_risk = c(t(sapply(at, function(t) table(d$g[d$time >= t & (ncol(y) == 2 | d$start < t)])))),
       mean = x[, "rmean"], mean_std_error = x[, "se(rmean)"],
       median = x[, "median"], median_low = x[, "0.95LCL"], median_high = x[, "0.95UCL"],
       log_rank = if (ncol(y) == 2) survdiff(y ~ g, d)$chisq else NULL,
       stratified = if (ncol(y) == 2) survdiff(y ~ g + strata(s), d)$chisq else NULL)
}
# Each row's effect on a statistic, by a small change in its weight.
effects <- function(statistic, w) t(sapply(seq_along(w), function(i) {
  (statistic(replace(w, i, w[i] * (1 + 1e-4))) - statistic(replace(w, i, w[i] * (1 - 1e-4)))) / 2e-4 }))
areas <- function(y) function(w) {
  k <- survfit(y ~ g, cbind(d, v = w), weights = v, se.fit = FALSE, id = seq_len(n))
  sapply(1:3, function(g) {
    x <- summary(k[g, drop = FALSE], times = 1:horizon - 1, extend = TRUE); sum(x$surv) })
}
lost <- function(w) sapply(c("a", "b", "c"), function(level) {
  k <- survfit(Surv(time, factor(ending)) ~ 1, cbind(d, v = w), weights = v, subset = g == level, se.fit = FALSE)
  sum(c(0, k$pstate[, 2])[findInterval(1:horizon - 1, k$time) + 1]) })
with_difference <- function(e) cbind(e, e[, 3] - e[, 1])
right <- Surv(d$time, d$dead); late <- Surv(d$start, d$time, d$dead)
out <- list(right = plain(right), late = plain(late))
# With start times: the hypergeometric sums, time by time.
by_hand <- function(strata) {
  u <- 0; v <- 0
  for (rows in split(d, strata)) for (t in unique(rows$time[rows$dead == 1])) {
    r <- rows[rows$start < t & rows$time >= t, ]; e <- r$time == t & r$dead == 1; m <- nrow(r)
    x <- cbind(r$g == "b", r$g == "c"); p <- colMeans(x)
    u <- u + colSums(x[e, , drop = FALSE]) - sum(e) * p; v <- v + sum(e) * (m - sum(e)) / max(m - 1, 1) * (diag(p) - p %o% p)
  }
  drop(u %*% solve(v, u))
}
out$late$log_rank <- by_hand(1); out$late$stratified <- by_hand(d$s)
robust <- function(f) coxph(f, d, ties = "breslow", cluster = unit)$rscore
for (name in c("right", "late")) {
  y <- get(name); e <- with_difference(effects(areas(y), rep(1, n)))
  out[[paste0(name, "_clustered")]] <- list(
    points = points(survfit(y ~ g, d, cluster = unit)), errors = sqrt(colSums(rowsum(e, d$unit)^2)),
    log_rank = robust(y ~ g), stratified = robust(y ~ g + strata(s)))
}
design <- svydesign(~unit, strata = ~layer, weights = ~w, data = d)
spread <- function(e) vcov(svytotal(e / d$w, design))
null <- function(f) {
  u <- residuals(coxph(f, d, weights = w, ties = "breslow", iter.max = 0, model = TRUE), "score") * d$w
  drop(colSums(u) %*% solve(spread(u), colSums(u))) / 2
}
surviving <- function(w) summary(survfit(right ~ g, cbind(d, v = w), weights = v, se.fit = FALSE), times = at)$surv
out$survey <- list(
  points = list(estimate = surviving(d$w), std_error = sqrt(diag(spread(effects(surviving, d$w))))),
  mean = areas(right)(d$w), errors = sqrt(diag(spread(with_difference(effects(areas(right), d$w))))),
  log_rank = null(right ~ g), stratified = null(right ~ g + strata(s)))
out$weighted <- points(survfit(right ~ 1, d, weights = w, robust = TRUE))
out$competing <- list(
  points = points(survfit(Surv(time, factor(ending)) ~ g, d), 2), mean = lost(rep(1, n)),
  errors = sqrt(colSums(with_difference(effects(lost, rep(1, n)))^2)),
  log_rank = survdiff(Surv(time, ending == 1) ~ g, d)$chisq, stratified = survdiff(Surv(time, ending == 1) ~ g + strata(s), d)$chisq)
out$follow_up <- unname(quantile(survfit(Surv(time, 1 - dead) ~ 1, d), 0.5)$quantile)
# Recurrent events: each person's follow-up is cut in three, and each part may end in an event.
r <- d[rep(1:n, each = 3), c("g", "time")]; r$id <- rep(1:n, each = 3)
r$start <- r$time * 0:2; r$time <- r$time * 1:3; r$dead <- rbinom(3 * n, 1, 0.5)
k <- summary(survfit(Surv(start, time, dead) ~ g, r, id = id, robust = TRUE), times = at)
out$recurrent <- list(dead = r$dead, points = list(estimate = k$cumhaz, std_error = k$std.chaz),
                      log_rank = coxph(Surv(start, time, dead) ~ g, r, cluster = id, ties = "breslow")$rscore)
write_json(out, "tests/r/curves.json", digits = 10, auto_unbox = TRUE, na = "null")
