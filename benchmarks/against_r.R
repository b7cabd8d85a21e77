# Runs one job the usual way, and prints its processor time and its answers as JSON.
# Arguments: the job, a CSV file, the formula, and the number of resamples.
suppressMessages({ library(survival); library(boot); library(car); library(jsonlite) })
arguments <- commandArgs(trailingOnly = TRUE)
d <- read.csv(arguments[2], na.strings = "", stringsAsFactors = TRUE)
f <- as.formula(arguments[3]); with_mediator <- update(f, . ~ . + m); reps <- as.integer(arguments[4])
logistic <- function(f, data) glm(f, binomial, data)
width <- function(draws) diff(quantile(draws, c(0.025, 0.975))) # a ratio's SD is too unsteady to compare
set.seed(1)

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
    list(exact = c(Anova(m)[1:3, "F value"], as.matrix(vif(m))[1:3, 1], max(influence.measures(m)$infmat[, "cook.d"])))
  },
  logistic = function() list(exact = Anova(glm(f, binomial, d))[1:3, "LR Chisq"]),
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
    long <- finegray(Surv(days, factor(dead)) ~ ., na.omit(cbind(d[all.vars(f)], id = seq_len(nrow(d)))), etype = "1")
    m <- coxph(update(f, Surv(fgstart, fgstop, fgstatus) ~ .), long, fgwt, cluster = id)
    list(exact = c(coef(m)[1], sqrt(vcov(m)[1, 1])))
  },
  curves = function() {
    by_group <- summary(survfit(Surv(days, dead) ~ e, d), rmean = 1000)$table
    list(exact = c(survdiff(Surv(days, dead) ~ e, d)$chisq, by_group[1, c("median", "rmean", "se(rmean)")]))
  },
  cox = function() { m <- coxph(f, d); list(exact = c(coef(m)[1], sqrt(vcov(m)[1, 1]))) }
)
jobs$few_methods <- jobs$methods
pooled <- function(fitter) function() {
  rows <- d[all.vars(f)]
  if (!is.null(rows$days)) rows$hazard <- mice::nelsonaalen(rows, days, dead)
  predictors <- mice::make.predictorMatrix(rows); predictors[, names(rows) == "days"] <- 0
  imputed <- mice::mice(rows, 20, predictorMatrix = predictors, maxit = 10, printFlag = FALSE)
  found <- summary(mice::pool(lapply(mice::complete(imputed, "all"), function(each) fitter(f, each))))
  list(exact = numeric(), random = unlist(found[found$term == "e", c("estimate", "std.error")]))
}
jobs$impute <- pooled(logistic); jobs$impute_cox <- pooled(coxph)
jobs$intervals <- jobs$few_intervals <- jobs$cox
if (arguments[1] == "natural" && !requireNamespace("mediation", quietly = TRUE)) quit(status = 3)
times <- c()
while (length(times) < 3 && sum(times) < 5) times <- c(times, sum(system.time(answers <- jobs[[arguments[1]]]())[1:2]))
cat(toJSON(c(list(seconds = min(times)), lapply(answers, unname)), digits = NA))
