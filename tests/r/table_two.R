# Writes tests/r/table_two.json: for each kind of model, the crude, minimal and full models of Table 2 on the
# full model's rows, with their counts. Run from the repository's root.
suppressMessages({
  library(survival); library(MASS); library(survey); library(nlme); library(geepack); library(ordinal)
  library(sandwich); library(mice); library(jsonlite)
})
all <- read.csv("tests/r/models.csv", na.strings = "", stringsAsFactors = TRUE)
all$grade <- factor(findInterval(all$y, c(2, 2.5, 3.5, 5)))
all$ending <- factor(all$dead * rep_len(c(1, 2, 1, 3, 1), nrow(all)))
all$long <- all$pt > 1.5
rows <- function(...) all[complete.cases(all[c("g", "x", "w", ...)]), ]
on <- function(...) as.formula(paste(...), parent.frame())
tight <- glm.control(1e-14, 100)

# Each gives the estimates, their covariance, and the degrees of freedom of their tests.
wald <- function(m, v = vcov(m), df = Inf, b = coef(m)) list(b = b, v = v, df = df)
contrast <- function(m, weights) {
  at <- names(weights)
  value <- sum(weights * m$b[at]); se <- sqrt(drop(weights %*% m$v[at, at] %*% weights))
  c(value, se, 2 * pt(-abs(value / se), m$df))
}
design <- svydesign(~site, weights = ~pt, data = all)
kinds <- list(
  linear = function(t) { m <- lm(on("y ~", t), rows("y")); wald(m, df = m$df.residual) },
  log_linear = function(t) { m <- lm(on("log(y) ~", t), rows("y")); wald(m, df = m$df.residual) },
  logistic = function(t) wald(glm(on("yes ~", t), binomial, rows(), control = tight)),
  risk_ratio = function(t) { m <- glm(on("yes ~", t), poisson, rows(), control = tight); wald(m, vcovHC(m, "HC0")) },
  poisson = function(t) wald(glm(on("k ~", t, "+ offset(log(pt))"), poisson, rows(), control = tight)),
  negative_binomial = function(t) wald(glm.nb(on("k ~", t, "+ offset(log(pt))"), rows(), control = glm.control(1e-11, 100))),
  cox = function(t) wald(coxph(on("Surv(time, dead) ~", t), rows())),
  breslow = function(t) wald(coxph(on("Surv(time, dead) ~", t, if (grepl("w", t)) "+ strata(long)"), rows(), ties = "breslow")),
  cause_specific = function(t) wald(coxph(on("Surv(time, ending == 1) ~", t), rows())),
  ordinal = function(t) wald(clm(on("grade ~", t), data = rows("y"))),
  matched = function(t) wald(clogit(on("yes ~", t, "+ strata(site)"), rows())),
  survey = function(t) {
    domain <- subset(design, complete.cases(g, x, w))
    wald(svyglm(on("yes ~", t), domain, family = quasibinomial, control = tight), df = degf(domain))
  }
)
# Each level against the first, and the linear contrast, for the three models.
models <- function(fit, terms = c("g", "g + x", "g + x + w"), b = "gb", c = "gc") lapply(terms, function(t) {
  m <- fit(t)
  rbind(contrast(m, setNames(1, b)), contrast(m, setNames(1, c)), contrast(m, setNames(0.5, c)))
})
out <- list(levels = lapply(kinds, models))

visits <- read.csv("tests/r/repeated.csv", na.strings = "", stringsAsFactors = TRUE)
visits <- visits[order(visits$id), ]
seen <- function(outcome) visits[complete.cases(visits[c(outcome, "arm", "age", "x")]), ]
by_arm <- function(fit) models(fit, c("arm", "arm + age", "arm + age + x"), "armb", "armc")
out$repeated <- list(
  mixed = by_arm(function(t) {
    m <- lme(on("y ~", t), seen("y"), ~ 1 | id); wald(m, df = m$fixDF$X[["armb"]], b = fixef(m))
  }),
  gee = by_arm(function(t) wald(geeglm(on("ill ~", t), binomial, seen("ill"), id = id, corstr = "exchangeable")))
)

d <- rows()
weighted <- svyby(~yes, ~g, subset(design, complete.cases(g, x, w)), svymean)
out$counts <- list(
  n = c(table(d$g)), yes = c(tapply(d$yes, d$g, sum)), dead = c(tapply(d$dead, d$g, sum)),
  time = c(tapply(d$time, d$g, sum)), pt = c(tapply(d$pt, d$g, sum)), weighted = weighted$yes,
  mean = with(rows("y"), c(tapply(y, g, mean))), sd = with(rows("y"), c(tapply(y, g, sd)))
)

# A curve: each percentile against the first quartile, and the tests of the whole and of its bend.
points <- quantile(d$x, c(0.1, 0.5, 0.75, 0.9)); from <- quantile(d$x, 0.25)[[1]]
out$curve <- lapply(c("", "+ g", "+ g + w"), function(t) {
  fit <- function(x) glm(on("yes ~", x, t), binomial, d, control = tight)
  m <- fit("x + I(x^2)")
  list(
    rows = t(sapply(unname(points), function(at) contrast(wald(m), c(x = at - from, "I(x^2)" = at^2 - from^2)))),
    tests = sapply(c("1", "x"), function(x) anova(fit(x), m, test = "LRT")[2, "Pr(>Chi)"], USE.NAMES = FALSE)
  )
})

# A modifier: the effect at each of its levels, their average over the exposed, and the test.
out$modified <- lapply(c("", "+ x", "+ x + w + g"), function(t) {
  fit <- function(x) glm(on("yes ~", x, t), binomial, d, control = tight)
  m <- fit("b * s"); share <- mean(d$s[d$b == 1] == "m")
  list(
    rows = t(sapply(c(0, 1, share), function(at) contrast(wald(m), c(b = 1, "b:sm" = at)))),
    p = anova(fit("b + s"), m, test = "LRT")[2, "Pr(>Chi)"], plain = contrast(wald(fit("b")), c(b = 1))
  )
})

# Imputed: the completed datasets of tests/r/pooling.R.
whole <- all[complete.cases(all), ]; n <- nrow(whole); holes <- c(x = 4, g = 7, b = 9, y = 11, yes = 13)
completed <- lapply(1:5, function(k) {
  for (column in names(holes)) {
    at <- which(seq_len(n) %% holes[[column]] == 0)
    whole[at, column] <- whole[(at * (k + 1) + k) %% n + 1, column]
  }
  whole
})
out$imputed <- lapply(c("g", "g + x", "g + x + w"), function(t) {
  fits <- lapply(completed, function(each) glm(on("yes ~", t), binomial, each, control = tight))
  unname(as.matrix(summary(pool(fits))[2:3, c("estimate", "std.error", "p.value")]))
})
write_json(out, "tests/r/table_two.json", digits = 10, auto_unbox = TRUE)
