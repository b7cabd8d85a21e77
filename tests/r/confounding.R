# Crude, marginal and conditional estimates. Needs marginaleffects. Run from the repository's root.
suppressMessages({library(marginaleffects); library(sandwich); library(jsonlite)})
example <- function(name) read.csv(sprintf("engine/examples/%s.csv", name), stringsAsFactors = TRUE)
pair <- function(x, distance = 1) c(x$estimate, x$std.error) / distance
coefficient <- function(m, name, v = vcov(m)) c(coef(m)[[name]], sqrt(v[name, name]))
marginal <- function(m, variables, how = "lnoravg", ...) avg_comparisons(m, variables = variables, comparison = how, ...)
out <- list()

w <- na.omit(example("wcgs")[c("chd", "behaviour", "age", "cholesterol", "systolic", "cigarettes", "pattern")])
w$behaviour <- relevel(w$behaviour, "type B")
full <- glm(chd ~ behaviour + age + cholesterol + systolic + cigarettes, binomial, w, epsilon = 1e-13)
others <- c("age", "cholesterol", "systolic", "cigarettes")
out$logistic <- list(
  crude = coefficient(update(full, . ~ behaviour), "behaviourtype A"),
  adjusted = coefficient(full, "behaviourtype A"),
  marginal = pair(marginal(full, "behaviour")),
  robust = pair(marginal(full, "behaviour", vcov = vcovHC(full, "HC3"))),
  dropped = t(sapply(others, function(z) pair(marginal(update(full, paste(". ~ . -", z)), "behaviour")))),
  alone = sapply(others, function(z) marginal(update(full, paste(". ~ behaviour +", z)), "behaviour")$estimate),
  outcome_p = drop1(full, test = "LRT")[others, "Pr(>Chi)"],
  correlation = sapply(others, function(z) cor(w[[z]], w$behaviour == "type A")),
  exposure_p = sapply(others, function(z) cor.test(w[[z]], as.numeric(w$behaviour))$p.value)
)
ends <- unname(quantile(w$systolic, c(0.25, 0.75)))
out$numeric <- pair(marginal(full, list(systolic = ends)), diff(ends))
out$shaped <- pair(marginal(update(full, . ~ . + I(systolic^2)), list(systolic = ends)))

b <- example("birthwt")
b$race <- relevel(b$race, "white")
m <- glm(low_weight ~ race + smoke + mother_weight, binomial, b, epsilon = 1e-13)
out$level <- pair(marginal(m, list(race = c("white", "other"))))

f <- example("fev")

# A real covariate plays the unmeasured confounder: its partial R2 must give the estimate with it.
small <- lm(fev ~ smoke + age + sex, f)
large <- update(small, . ~ . + height)
partial <- function(m, name) { t <- coef(summary(m))[name, 3]; t^2 / (t^2 + df.residual(m)) }
exposed <- function(m) lm(update(formula(m), as.numeric(smoke) ~ . - smoke), f)
out$robustness <- list(
  t = coef(summary(small))["smokeyes", 3], df = df.residual(small),
  age = c(partial(exposed(small), "age"), partial(small, "age")),
  height = c(partial(exposed(large), "height"), partial(large, "height")),
  with_height = coef(large)[["smokeyes"]]
)
write_json(out, "tests/r/confounding.json", digits = NA, auto_unbox = TRUE)
