# Writes tests/r/interaction.json from tests/r/models.csv. Needs emmeans, car, sandwich, interactions and
# marginaleffects. Run from the repository's root.
suppressMessages({
  library(survival); library(MASS); library(sandwich); library(car); library(emmeans); library(jsonlite)
  library(marginaleffects)
})
d <- read.csv("tests/r/models.csv", na.strings = "", stringsAsFactors = TRUE)
d$long <- d$pt > 1.5
outcomes <- list(
  linear = "y ~ %s", log_linear = "log(y) ~ %s", logistic = "yes ~ %s", risk_ratio = "yes ~ %s",
  poisson = "k ~ %s + offset(log(pt))", negative_binomial = "k ~ %s + offset(log(pt))",
  cox = "Surv(time, dead) ~ %s", breslow = "Surv(time, dead) ~ %s + strata(long)"
)
tight <- glm.control(epsilon = 1e-14, maxit = 200)
fitted_model <- function(kind, right, data = d) {
  f <- as.formula(sprintf(outcomes[[kind]], right), env = globalenv())
  rows <<- data[complete.cases(data[all.vars(f)]), ]
  eval(switch(kind,
    linear = , log_linear = bquote(lm(.(f), rows)),
    logistic = bquote(glm(.(f), binomial, rows, control = tight)),
    risk_ratio = , poisson = bquote(glm(.(f), poisson, rows, control = tight)),
    negative_binomial = bquote(suppressWarnings(glm.nb(.(f), rows, control = glm.control(1e-12, 200)))),
    cox = bquote(coxph(.(f), rows)),
    breslow = bquote(coxph(.(f), rows, ties = "breslow"))
  ), globalenv())
}
covariance <- function(m, kind, se) {
  if (se == "classical") return(if (kind == "risk_ratio") vcovHC(m, "HC0") else vcov(m))
  if (inherits(m, "coxph")) return(vcov(update(m, cluster = site)))
  vcovCL(m, rows$site, type = if (inherits(m, "glm")) "HC0" else "HC1")
}
pair <- function(table) unname(as.matrix(as.data.frame(table)[, c(grep("estimate|trend|emmean", names(table)), match("SE", names(table)))]))
means <- function(m, v, specs, weights = "proportional", ...) {
  suppressMessages(emmeans(m, specs, vcov. = v, weights = weights, offset = 0, cov.keep = character(0), ...))
}
simple <- function(...) pair(summary(contrast(means(...), "trt.vs.ctrl1", adjust = "none")))
slopes_of <- function(m, v, specs, ...) pair(summary(emtrends(m, specs, "x", vcov. = v, ...)))
product_test <- function(m, v, term, wald) {
  if (wald || identical(class(m), "lm")) {
    named <- grep(":", names(coef(m)), value = TRUE)
    return(linearHypothesis(m, named, vcov. = v, test = "Chisq")$Chisq[2])
  }
  if (inherits(m, "coxph")) return(2 * (m$loglik[2] - update(m, paste(". ~ . -", term))$loglik[2]))
  Anova(m, test.statistic = "LR")[term, "LR Chisq"]
}

effects <- list()
for (kind in names(outcomes)) for (se in c("classical", "cluster")) {
  wald <- se == "cluster" || kind == "risk_ratio"
  one <- function(right, term, estimates) {
    m <- fitted_model(kind, right)
    v <- covariance(m, kind, se)
    list(effects = estimates(m, v), chi_square = if (!is.na(term)) product_test(m, v, term, wald) else NA)
  }
  effects[[paste(kind, se)]] <- list(
    factors = one("s * g + x", "s:g", function(m, v) simple(m, v, ~ s | g)),
    levels = one("g * s + x", "g:s", function(m, v) simple(m, v, ~ g | s)[c(2, 4), ]),
    measured = one("s * x + g", "s:x", function(m, v) simple(m, v, ~ s | x, at = list(x = c(40, 50, 60)))),
    slope = one("x * g + s", "x:g", function(m, v) slopes_of(m, v, ~g)),
    both = one("x * log(w)", "x:log(w)", function(m, v) slopes_of(m, v, ~w, at = list(w = c(2, 4)))),
    curved = one("poly(x, 2) * s", "poly(x, 2):s", function(m, v) simple(m, v, ~ x | s, at = list(x = c(45, 60)))),
    averaged = one("s * g * x", NA, function(m, v) simple(m, v, ~ s | g, at = list(x = 55))),
    others = one("s * g + s * x", NA, function(m, v) {
      share <- (rows$s == "m") * if (kind %in% c("poisson", "negative_binomial")) rows$pt else 1
      exposed <- as.vector(tapply(share, rows$g, sum))  # repeated over the strata, if there are any
      weights <- rep(exposed, if (kind == "breslow") 2 else 1)
      simple(m, v, ~ s | x, at = list(x = c(40, 60)), weights = weights)
    })
  )
}

m <- fitted_model("logistic", "s * g + x + factor(b)")
cells <- pair(summary(means(m, vcov(m), ~ s * g)))

# The boundaries for the effect of x along w.
neyman <- lapply(list(linear = "linear", logistic = "logistic"), function(kind) {
  m <- fitted_model(kind, "x * w + g")
  unname(interactions::johnson_neyman(m, x, w, plot = FALSE, df = if (kind == "linear") "residual" else "normal")$bounds)
})

# RERI with the lowest cell first, from standardised means; and from the coefficients, by car.
reri <- function(r) {
  r <- r[bitwXor(0:3, which.min(r) - 1) + 1] / min(r)
  excess <- r[4] - r[2] - r[3] + 1
  c(excess, excess / r[4])
}
additive <- sapply(c("logistic", "risk_ratio", "poisson", "negative_binomial"), function(kind) {
  m <- fitted_model(kind, "s * b + x")
  v <- covariance(m, kind, "classical")
  unit <- transform(rows, pt = 1, share = if (kind %in% c("poisson", "negative_binomial")) pt else 1)
  grid <- do.call(rbind, lapply(0:3, function(i) transform(unit, s = factor(levels(s)[i %% 2 + 1], levels(s)), b = i %/% 2, cell = i)))
  from <- function(f) {
    found <- avg_predictions(m, newdata = grid, by = "cell", wts = "share", vcov = v, type = "response", numderiv = "richardson",
      hypothesis = function(x) data.frame(term = seq_along(f(x$estimate)), estimate = f(x$estimate)))
    cbind(found$estimate, found$std.error)
  }
  list(reri = from(reri), differences = from(function(r) c(r[2] - r[1], r[4] - r[3], r[4] - r[3] - r[2] + r[1])))
}, simplify = FALSE)
conditional <- sapply(c("logistic", "cox"), function(kind) {
  m <- fitted_model(kind, "s * b + x", transform(d, s = relevel(s, "m")))
  beta <- setNames(coef(m)[c("sf", "b", "sf:b")], c("p", "q", "r"))
  stopifnot(beta[1] > 0, beta[2] > 0, sum(beta) > 0)
  v <- vcov(m)[c("sf", "b", "sf:b"), c("sf", "b", "sf:b")]
  dimnames(v) <- list(names(beta), names(beta))
  formulas <- c("exp(p + q + r) - exp(p) - exp(q) + 1", "(exp(p + q + r) - exp(p) - exp(q) + 1) / exp(p + q + r)")
  unname(t(sapply(formulas, function(f) unlist(deltaMethod(beta, f, v)[1:2]))))
}, simplify = FALSE)

# Subgroups of b's effect, all on the rows that have x, g and w.
whole <- d[complete.cases(d[c("x", "g", "w")]), ]
for (name in c("x", "w")) whole[[paste0(name, 3)]] <- cut(whole[[name]], c(-Inf, quantile(d[[name]], 1:2 / 3, na.rm = TRUE), Inf))
subgroups <- sapply(c("linear", "logistic", "cox"), function(kind) {
  found <- lapply(c("g", "s", "x3", "w3"), function(by) {
    m <- fitted_model(kind, sprintf("b * %s + x + s", by), whole)
    table <- Anova(m, test.statistic = if (kind == "linear") "F" else "LR")
    list(
      effects = simple(m, vcov(m), as.formula(paste("~ b |", by)), at = list(b = 0:1)),
      rows = as.vector(table(rows[[by]])), p = table[paste0("b:", by), ncol(table)]
    )
  })
  p <- sapply(found, `[[`, "p")
  list(
    effects = do.call(rbind, lapply(found, `[[`, "effects")), rows = unlist(lapply(found, `[[`, "rows")),
    p = p, holm = p.adjust(p, "holm"), overall = unname(coef(fitted_model(kind, "b + x + s", whole))["b"])
  )
}, simplify = FALSE)

write_json(
  list(effects = effects, cells = cells, neyman = neyman, additive = additive, conditional = conditional, subgroups = subgroups),
  "tests/r/interaction.json", auto_unbox = TRUE, digits = I(9), na = "null"
)
