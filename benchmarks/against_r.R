# Runs one job the usual way on each of some files, and writes its processor time and its answers as JSON.
# Arguments: the job and the number of resamples, then for each file its path, its formula and the path to write.
suppressMessages({ library(survival); library(boot) })
arguments <- commandArgs(trailingOnly = TRUE); reps <- as.integer(arguments[2])
logistic <- function(f, data) glm(f, binomial, data)
width <- function(draws) diff(quantile(draws, c(0.025, 0.975))) # a ratio's SD is too unsteady to compare
estimates <- function(m) list(exact = c(coef(m)[["e"]], sqrt(vcov(m)["e", "e"])))

pte <- function(fitter) function() {
  drawn <- boot(na.omit(d), function(rows, i) {
    total <- coef(fitter(f, rows[i, ]))[["e"]]
    100 * (total - coef(fitter(with_mediator, rows[i, ]))[["e"]]) / total
  }, reps)
  list(exact = drawn$t0, random = width(drawn$t))
}
jobs <- list(
  pte_linear = pte(lm), pte_logistic = pte(logistic), pte_cox = pte(coxph),
  pte_tuned = function() {
    rows <- na.omit(d); large <- model.matrix(with_mediator, rows); small <- large[, -ncol(large)]; y <- rows$y
    one <- function(i) 100 * (1 - .lm.fit(large[i, ], y[i])$coefficients[2] / .lm.fit(small[i, ], y[i])$coefficients[2])
    list(exact = one(seq_along(y)), random = width(replicate(reps, one(sample.int(length(y), replace = TRUE)))))
  },
  natural = function() {
    rows <- na.omit(d)
    models <- list(do.call(lm, list(update(f, m ~ .), rows)), do.call(lm, list(with_mediator, rows)))
    found <- suppressMessages(mediation::mediate(models[[1]], models[[2]], reps, TRUE, treat = "e", mediator = "m"))
    list(exact = c(found$d1, found$z0), random = width(found$d1.sims))
  },
  linear = function() {
    m <- lm(f, d)
    list(exact = c(car::Anova(m)[1:3, "F value"], as.matrix(car::vif(m))[1:3, 1], max(influence.measures(m)$infmat[, "cook.d"])))
  },
  logistic = function() list(exact = car::Anova(glm(f, binomial, d))[1:3, "LR Chisq"]),
  change = function() {
    rows <- na.omit(d); others <- attr(terms(f), "term.labels")[-1]
    estimate <- function(kept) { # the marginal log odds ratio, by which Covary judges a covariate
      m <- logistic(reformulate(c("e", kept), "sick"), rows); eta <- m$linear.predictors; b <- coef(m)[["e"]]
      qlogis(mean(plogis(eta + b * (1 - rows$e)))) - qlogis(mean(plogis(eta - b * rows$e)))
    }
    adjusted <- estimate(others); crude <- estimate(NULL)
    alone <- sapply(others, estimate); without <- sapply(others, function(one) estimate(setdiff(others, one)))
    list(exact = c(crude, adjusted, 100 * (1 - adjusted / without[1])))
  },
  methods = function() {
    rows <- na.omit(d[all.vars(f)]); a <- rows$e; y <- rows$sick
    outcome <- logistic(f, rows); exposure <- logistic(update(f, e ~ . - e), rows); p <- fitted(exposure)
    through <- function(m) { steps <- sandwich::estfun(m) %*% vcov(m); function(gradient) drop(steps %*% gradient) }
    by_outcome <- through(outcome); by_exposure <- through(exposure); z <- model.matrix(exposure); x <- model.matrix(outcome)
    weighted <- sapply(list(list(1, 0), list(p, 1 - p), list(p * (1 - p), 1 - 2 * p)), function(h) {
      w <- proportions(cbind(1 - a, a) * h[[1]] / ifelse(a, p, 1 - p), 2); means <- colSums(w * y)
      parts <- drop((w * outer(y, means, "-")) %*% c(-1, 1))
      c(diff(means), sqrt(sum((parts + by_exposure(crossprod(z, parts * (h[[2]] - a + p))))^2)))
    })
    arm <- function(value, inverse) {
      x[, "e"] <- value; m <- plogis(drop(x %*% coef(outcome))); extra <- inverse * (y - m)
      cbind(m, m + extra, by_outcome(crossprod(x, (1 - inverse) * m * (1 - m))) + by_exposure(crossprod(z, extra * (p - a))))
    }
    gap <- arm(1, a / p) - arm(0, (1 - a) / (1 - p)); robust <- mean(gap[, 2])
    crude <- diff(predict(logistic(sick ~ e, rows), data.frame(e = 0:1), "response"))
    list(exact = c(crude, mean(gap[, 1]), weighted[1, ], robust, weighted[2, ], sqrt(sum((gap[, 2] - robust + gap[, 3])^2)) / length(y)))
  },
  fine_gray = function() {
    long <- finegray(Surv(days, factor(cause)) ~ ., na.omit(cbind(d[all.vars(f)], id = seq_len(nrow(d)))), etype = "1")
    m <- coxph(update(f, Surv(fgstart, fgstop, fgstatus) ~ .), long, fgwt, cluster = id)
    list(exact = c(coef(m)[1], sqrt(vcov(m)[1, 1])))
  },
  curves = function() {
    by_group <- summary(survfit(Surv(days, dead) ~ e, d), rmean = 1000)$table
    list(exact = c(survdiff(Surv(days, dead) ~ e, d)$chisq, by_group[1, c("median", "rmean", "se(rmean)")]))
  },
  log_rank = function() list(exact = survdiff(Surv(days, dead) ~ e, d)$chisq),
  cox = function() estimates(coxph(f, d)),
  cox_tests = function() list(exact = car::Anova(coxph(f, d))[1:3, "LR Chisq"]),
  ordinal = function() estimates(MASS::polr(update(f, factor(.) ~ .), d, Hess = TRUE)),
  matched = function() estimates(clogit(f, d)),
  gee = function() estimates(geepack::geeglm(f, binomial, na.omit(d), id = id, corstr = "exchangeable")),
  mixed = function() list(exact = coef(summary(lme4::lmer(f, d)))["e", 1:2]),
  survey = function() {
    design <- survey::svydesign(~psu, strata = ~layer, weights = ~w, data = d)
    estimates(survey::svyglm(f, design, family = quasibinomial))
  },
  firth = function() { m <- logistf::logistf(f, d); list(exact = c(coef(m)[["e"]], m$ci.lower[["e"]], m$ci.upper[["e"]])) }
)
pooled <- function(fitter) function() {
  rows <- d[all.vars(f)]
  if (!is.null(rows$days)) rows$hazard <- mice::nelsonaalen(rows, days, dead)
  predictors <- mice::make.predictorMatrix(rows); predictors[, names(rows) == "days"] <- 0
  imputed <- mice::mice(rows, 20, predictorMatrix = predictors, maxit = 10, printFlag = FALSE)
  found <- summary(mice::pool(lapply(mice::complete(imputed, "all"), function(each) fitter(f, each))))
  list(exact = numeric(), random = unlist(found[found$term == "e", c("estimate", "std.error")]))
}
jobs$impute <- pooled(logistic); jobs$impute_cox <- pooled(coxph)
jobs$intervals <- jobs$cox; jobs$slopes <- jobs$mixed

# The least of up to three rounds, each the mean of as many runs as fill a fifth of a second.
timed <- function(job) {
  now <- function() sum(proc.time()[1:2]); rounds <- c()
  while (length(rounds) < 3 && sum(rounds) < 2) {
    start <- now(); runs <- 0
    while ((spent <- now() - start) < 0.2) { set.seed(1); answers <- job(); runs <- runs + 1 }
    rounds <- c(rounds, spent / runs)
  }
  c(list(seconds = min(rounds)), lapply(answers, unname))
}
# No time is to include the loading of a package.
packages <- c(linear = "car", logistic = "car", cox_tests = "car", gee = "geepack", mixed = "lme4", slopes = "lme4",
              survey = "survey", firth = "logistf", impute = "mice", impute_cox = "mice", natural = "mediation")
for (package in na.omit(packages[arguments[1]])) loadNamespace(package)
for (case in asplit(matrix(arguments[-(1:2)], 3), 2)) {
  d <- read.csv(case[1], na.strings = "", stringsAsFactors = TRUE)
  f <- as.formula(case[2]); with_mediator <- update(f, . ~ . + m)
  jsonlite::write_json(timed(jobs[[arguments[1]]]), case[3], digits = NA)
}
