# Writes tests/r/alternatives.json: each alternative analysis of tests/r/models.csv, refitted in full.
# Run from the repository's root.
suppressMessages({ library(survival); library(splines); library(jsonlite) })
d <- na.omit(read.csv("tests/r/models.csv", na.strings = "")[c("yes", "y", "time", "dead", "b", "x", "w")])
curve <- function(v) {
  k <- quantile(v, c(0.05, 0.35, 0.65, 0.95))
  function(v) ns(v, knots = k[2:3], Boundary.knots = k[c(1, 4)])
}
sx <- curve(d$x); sw <- curve(d$w)
fits <- list(
  linear = function(terms, d) lm(reformulate(terms, "y"), d),
  logistic = function(terms, d) glm(reformulate(terms, "yes"), binomial, d, epsilon = 1e-12),
  cox = function(terms, d, ...) coxph(reformulate(terms, "Surv(time, dead)"), d, model = TRUE, ...)
)
slope <- function(m, name, v = vcov(m)) unname(c(coef(m)[name], sqrt(v[name, name])))
hc3 <- function(m) {
  bread <- summary(m)$cov.unscaled
  bread %*% crossprod(model.matrix(m) * residuals(m, "response") / (1 - hatvalues(m))) %*% bread
}
by_family <- sapply(names(fits), simplify = FALSE, function(family) {
  f <- fits[[family]]; main <- f("x + w + b", d)
  curved <- f("sx(x) + w + b", d); at <- quantile(d$x, c(0.25, 0.75))
  own <- grep("sx", names(coef(curved))); g <- c(diff(sx(at)) / diff(at))
  pull <- sapply(seq_len(nrow(d)), function(i) coef(f("x + w + b", d[-i, ]))["x"] - coef(main)["x"])
  supply <- switch(family, linear = nrow(d), logistic = min(table(d$yes)), cox = sum(d$dead))
  gone <- order(-abs(pull))[seq_len(max(1, supply %/% 100))]
  list(
    main = slope(main, "x"),
    curved_exposure = c(g %*% coef(curved)[own], sqrt(g %*% vcov(curved)[own, own] %*% g)),
    curved_confounders = slope(f("x + sw(w) + b", d), "x"),
    robust_errors = if (family == "cox") slope(f("x + w + b", d, robust = TRUE), "x") else slope(main, "x", hc3(main)),
    without_influential = slope(f("x + w + b", d[-gone, ]), "x")
  )
})

# Marginal log odds ratios for b, with errors from the stacked estimating equations.
X <- model.matrix(~ b + x + w, d); Z <- X[, -2]; a <- d$b; y <- d$yes
psi <- function(theta) {
  p <- plogis(c(Z %*% theta[5:7]))
  m <- sapply(0:1, function(v) plogis(c(cbind(1, v, X[, 3:4]) %*% theta[1:4])))
  inverse <- cbind((1 - a) / (1 - p), a / p)
  cbind(
    X * (y - plogis(c(X %*% theta[1:4]))), Z * (a - p),
    inverse * outer(y, theta[8:9], "-"), sweep(m + inverse * (y - m), 2, theta[10:11])
  )
}
slopes <- function(theta) sapply(seq_along(theta), function(j) {
  h <- replace(0 * theta, j, 1e-6); colSums(psi(theta + h) - psi(theta - h)) / 2e-6
})
theta <- c(coef(fits$logistic("b + x + w", d)), coef(glm(b ~ x + w, binomial, d)), rep(0.5, 4))
for (step in 1:5) theta <- theta - solve(slopes(theta), colSums(psi(theta)))
bread <- solve(slopes(theta)); v <- bread %*% crossprod(psi(theta)) %*% t(bread)
odds <- function(at) {
  g <- c(-1, 1) / (theta[at] * (1 - theta[at]))
  unname(c(diff(qlogis(theta[at])), sqrt(g %*% v[at, at] %*% g)))
}
result <- c(by_family, list(marginal = list(weighted = odds(8:9), doubly_robust = odds(10:11))))
write_json(result, "tests/r/alternatives.json", digits = 12, pretty = TRUE)
