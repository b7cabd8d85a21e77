# Writes tests/r/brant.json. Run from the repository's root: Rscript tests/r/brant.R
d <- read.csv("tests/r/models.csv", stringsAsFactors = TRUE, na.strings = c("", "NA"))
d <- na.omit(d[c("k", "x", "b", "g", "site")])
d$grade <- pmin(d$k, 3)
d <- d[order(d$site), ]
fits <- lapply(0:2, function(cut) glm(grade > cut ~ x + b + g, binomial, d, control = list(epsilon = 1e-14)))
X <- model.matrix(fits[[1]])
p <- ncol(X)

# Brant's covariance.
block <- function(j, l) {
  w <- fitted(fits[[max(j, l)]]) - fitted(fits[[j]]) * fitted(fits[[l]])
  vcov(fits[[j]]) %*% crossprod(X, w * X) %*% vcov(fits[[l]])
}
classical <- do.call(rbind, lapply(1:3, function(j) do.call(cbind, lapply(1:3, function(l) block(j, l)))))

# One model of the three cuts' rows, clustered by site.
stacked <- glm(unlist(lapply(fits, `[[`, "y")) ~ 0 + kronecker(diag(3), X), binomial, control = list(epsilon = 1e-14))
cluster <- sandwich::vcovCL(stacked, rep(d$site, 3), type = "HC0")

tests <- function(V) {
  wald <- function(columns) {
    D <- kronecker(diff(diag(3)), diag(p)[columns, , drop = FALSE])
    gap <- D %*% coef(stacked)
    drop(t(gap) %*% solve(D %*% V %*% t(D), gap))
  }
  list(x = wald(2), b = wald(3), g = wald(4:p), overall = wald(2:p))
}
jsonlite::write_json(
  list(classical = tests(classical), cluster = tests(cluster), b = sapply(fits, function(f) coef(f)[["b"]])),
  "tests/r/brant.json", digits = I(12), auto_unbox = TRUE
)
