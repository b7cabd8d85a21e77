# Writes tests/r/categories.json: the probabilities of an ordinal model's categories, for one subject by
# ordinal's predict, and averaged over tests/r/models.csv by a numerical delta method. Run from the root.
suppressMessages({
  library(ordinal); library(jsonlite)
})
d <- read.csv("tests/r/models.csv", na.strings = "", stringsAsFactors = TRUE)
d$grade <- ordered(findInterval(d$y, c(2, 2.5, 3.5, 5)))
d <- na.omit(d[c("grade", "site", "g", "x", "w")])
m <- clm(grade ~ g * x + log(w), data = d, control = clm.control(gradTol = 1e-10))

chances <- function(p, rows) {
  eta <- drop(model.matrix(~ g * x + log(w), rows)[, -1] %*% p[names(m$beta)])
  t(diff(rbind(0, plogis(outer(p[names(m$alpha)], eta, "-")), 1)))
}
jacobian <- function(f, m) sapply(seq_along(coef(m)), function(j) {
  h <- replace(0 * coef(m), j, 1e-5 * sqrt(vcov(m)[j, j]))
  (f(coef(m) + h) - f(coef(m) - h)) / (2 * h[j])
})
pulls <- jacobian(function(p) log(chances(p, d)[cbind(seq_len(nrow(d)), d$grade)]), m) %*% vcov(m)
groups <- length(unique(d$site))
covariances <- list(classical = vcov(m), cluster = crossprod(rowsum(pulls, d$site)) * groups / (groups - 1))

adjusted <- function(covariance, m) do.call(rbind, lapply(levels(d$g), function(level) {
  averaged <- function(p) colMeans(chances(p, transform(d, g = factor(level, levels(d$g)))))
  slopes <- jacobian(averaged, m)
  unname(cbind(averaged(coef(m)), sqrt(diag(slopes %*% covariance %*% t(slopes)))))
}))

# A survey, with site as its primary unit and w as its weight.
design <- survey::svydesign(~site, weights = ~w, data = d)
weighted <- suppressWarnings(clm(grade ~ g * x + log(w), data = d, weights = d$w / mean(d$w), control = m$control))
by_survey <- function() {
  scores <- jacobian(function(p) log(chances(p, d)[cbind(seq_len(nrow(d)), d$grade)]), weighted)
  do.call(rbind, lapply(levels(d$g), function(level) {
    rows <- transform(d, g = factor(level, levels(d$g)))
    averaged <- function(p) drop(d$w %*% chances(p, rows)) / sum(d$w)
    value <- averaged(coef(weighted))
    # Each row moves the average through the coefficients, and by its own probabilities.
    parts <- scores %*% vcov(weighted) %*% t(jacobian(averaged, weighted)) / mean(d$w) +
      sweep(chances(coef(weighted), rows), 2, value) / sum(d$w)
    unname(cbind(value, survey::SE(survey::svytotal(parts, design))))
  }))
}
one <- predict(m, data.frame(g = "b", x = 61, w = 2), se.fit = TRUE, interval = TRUE)
write_json(
  list(adjusted = c(lapply(covariances, adjusted, m), list(survey = by_survey())),
       subject = unname(sapply(one[c("fit", "se.fit", "lwr", "upr")], c))),
  "tests/r/categories.json", digits = I(11)
)
