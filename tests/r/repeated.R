# Mixed models and GEE on simulated visits, with factors, missing values, unequal groups and shuffled rows.
# Needs nlme, geepack and jsonlite.
set.seed(17)
people <- 60
sizes <- sample(1:7, people, replace = TRUE)
id <- rep(seq_len(people), sizes)
d <- data.frame(id, time = sequence(sizes) + round(runif(length(id), -0.3, 0.3), 2))
d$arm <- sample(c("a", "b", "c"), people, replace = TRUE)[id]
d$age <- round(rnorm(people, 50, 10))[id]
d$x <- round(rnorm(length(id)), 2)
d$place <- sample(c("home", "ward"), length(id), replace = TRUE)
d$weeks <- round(runif(length(id), 1, 3), 1)
level <- rnorm(people)[id]
eta <- 0.5 * (d$arm == "b") + 0.4 * d$x + 0.1 * d$time + level
d$y <- round(20 + 2 * eta + 0.05 * d$age + rnorm(people, 0, 0.6)[id] * d$time + rnorm(length(id)), 2)
d$ill <- rbinom(length(id), 1, plogis(eta - 1))
d$falls <- rpois(length(id), d$weeks * exp(0.5 * eta))
d$x[sample(nrow(d), 12)] <- NA
d$y[sample(nrow(d), 8)] <- NA
write.csv(d[sample(nrow(d)), ], "tests/r/repeated.csv", row.names = FALSE, na = "")

mixed <- function(formula, random) {
  control <- nlme::lmeControl(niterEM = 2000, msTol = 1e-14, tolerance = 1e-12, returnObject = TRUE)
  model <- nlme::lme(as.formula(formula), d, as.formula(paste("~", random)), na.action = na.omit, control = control)
  table <- summary(model)$tTable
  tests <- anova(model, type = "sequential")
  effects <- unclass(nlme::getVarCov(model))
  list(
    formula = paste0(formula, " + (", random, ")"), estimate = table[, 1], std_error = table[, 2],
    df = table[, 3], p_value = table[, 5], sd = I(sqrt(diag(effects))), sigma = model$sigma,
    correlation = cov2cor(effects)[1, ncol(effects)], f = tests$`F-value`, f_p = tests$`p-value`,
    residuals = sort(residuals(model))[1:10]
  )
}

gee <- function(formula, family, most = people) {
  rows <- na.omit(d[d$id <= most, c("id", all.vars(as.formula(formula)))])
  model <- geepack::geeglm(
    as.formula(formula), c(linear = "gaussian", logistic = "binomial", poisson = "poisson")[[family]], rows,
    id = id, corstr = "exchangeable", control = geepack::geese.control(epsilon = 1e-12, maxit = 200)
  )
  covariance <- vcov(model)
  alpha <- unname(model$geese$alpha)
  if (most < 30) {
    # Mancl and DeRouen (2001), from each cluster's matrices in full.
    mu <- drop(fitted(model))
    parts <- lapply(split(seq_len(nrow(rows)), rows$id), function(i) {
      sd <- sqrt(model$family$variance(mu[i]))
      list(
        D = model.matrix(model)[i, , drop = FALSE] * model$family$mu.eta(model$family$linkfun(mu[i])),
        W = solve(outer(sd, sd) * (alpha + diag(1 - alpha, length(i)))), r = model$y[i] - mu[i]
      )
    })
    bread <- solve(Reduce(`+`, lapply(parts, function(p) t(p$D) %*% p$W %*% p$D)))
    scores <- sapply(parts, function(p) {
      t(p$D) %*% p$W %*% solve(diag(length(p$r)) - p$D %*% bread %*% t(p$D) %*% p$W, p$r)
    })
    covariance <- bread %*% tcrossprod(scores) %*% bread
  }
  list(
    formula = formula, family = family, most = most, estimate = coef(model),
    std_error = sqrt(diag(covariance)), alpha = alpha
  )
}

fixed <- c("y ~ arm + age + time", "y ~ arm * time + x + place", "log(y) ~ time + age", "y ~ 0 + arm + time")
results <- list(
  mixed = c(lapply(fixed, mixed, "1 | id"), lapply(fixed, mixed, "time | id")),
  gee = unlist(lapply(c(people, 25), function(most) list(
    gee("y ~ arm * time + x", "linear", most), gee("ill ~ arm + age + x + place", "logistic", most),
    gee("ill ~ arm + x", "poisson", most), gee("falls ~ arm + x + offset(log(weeks))", "poisson", most)
  )), recursive = FALSE)
)
jsonlite::write_json(results, "tests/r/repeated.json", digits = 12, auto_unbox = TRUE)
