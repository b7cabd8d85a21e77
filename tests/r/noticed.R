# Data whose design has no telling names, with their right models. Writes noticed.json.
# The data are those of the packages survey (api), ordinal (wine) and datasets.
suppressMessages({library(survey); library(nlme); library(jsonlite)})
data(api)
school <- function(d, ...) {
  fit <- svyglm(api00 ~ meals, svydesign(..., weights = ~pw, data = d))
  list(data = d[c("stype", "dnum", "cnum", "api00", "meals", "ell", "pw")], meals = unname(coef(summary(fit))[2, 1:2]))
}
plants <- lme(uptake ~ Type + conc, as.data.frame(CO2), ~ 1 | Plant)
write_json(list(
  apiclus1 = school(apiclus1, ~dnum), apiclus2 = school(apiclus2, ~dnum), apistrat = school(apistrat, ~1, strata = ~stype),
  CO2 = list(data = as.data.frame(CO2), se = unname(coef(summary(plants))[2, 2])), wine = list(data = ordinal::wine)
), "tests/r/noticed.json", digits = 12, auto_unbox = TRUE, dataframe = "columns")
