# A simulated trial with visits at weeks 0, 4, 8 and 12, by nlme. Writes visits.csv and visits.json.
suppressMessages({library(nlme); library(jsonlite)})
set.seed(5)
d <- expand.grid(week = c(0, 4, 8, 12), id = 1:60)
d$arm <- c("control", "drug")[d$id %% 2 + 1]
d$score <- round(50 + rnorm(60, 0, 6)[d$id] - (0.2 + 0.5 * (d$arm == "drug")) * d$week + rnorm(240, 0, 4), 1)
d <- d[d$week == 0 | runif(240) > 0.08, ]
write.csv(d, "tests/r/visits.csv", row.names = FALSE, quote = FALSE)
drug <- function(formula, data = d) unname(summary(lme(formula, data, ~ 1 | id))$tTable["armdrug", 1:2])
later <- transform(d, first = score[week == 0][id])[d$week > 0, ]
write_json(list(line = drug(score ~ arm * I(week - 12)), visit = drug(score ~ arm * relevel(factor(week), "12")),
                adjusted = drug(score ~ arm + first, later)), "tests/r/visits.json", digits = NA)
