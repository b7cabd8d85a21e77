# Writes tests/r/brant.json. Run from the repository's root: Rscript tests/r/brant.R
d <- read.csv("tests/r/models.csv", stringsAsFactors = TRUE, na.strings = c("", "NA"))
d <- na.omit(d[c("k", "x", "b", "g", "site")])
d$grade <- pmin(d$k, 3)
fits <- lapply(0:2, function(cut) glm(grade > cut ~ x + b + g, binomial, d, control = list(epsilon = 1e-14)))
X <- model.matrix(fits[[1]])
p <- ncol(X)

# One model of the three cuts' rows, with each row's residual over 1 - leverage summed within a unit.
stacked <- glm(unlist(lapply(fits, `[[`, "y")) ~ 0 + kronecker(diag(3), X), binomial, control = list(epsilon = 1e-14))
jackknife <- function(unit) {
  scores <- rowsum(sandwich::estfun(stacked) / (1 - hatvalues(stacked)), rep(unit, 3))
  vcov(stacked) %*% crossprod(scores) %*% vcov(stacked)
}

tests <- function(V) {
  wald <- function(columns) {
    D <- kronecker(diff(diag(3)), diag(p)[columns, , drop = FALSE])
    gap <- D %*% coef(stacked)
    drop(t(gap) %*% solve(D %*% V %*% t(D), gap))
  }
  list(x = wald(2), b = wald(3), g = wald(4:p), overall = wald(2:p))
}
jsonlite::write_json(
  list(classical = tests(jackknife(seq_len(nrow(d)))), cluster = tests(jackknife(d$site)),
    b = sapply(fits, function(f) coef(f)[["b"]])),
  "tests/r/brant.json", digits = I(12), auto_unbox = TRUE
)
