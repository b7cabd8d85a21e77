# A simulated surgical trial, whose early risk fades into a late benefit, and cox.zph within its periods.
# Writes periods.csv and periods.json.
suppressMessages({library(survival); library(jsonlite)})
set.seed(3)
n <- 500; surgery <- rep(0:1, n / 2); age <- round(rnorm(n, 62, 9)); grid <- seq(0.05, 60, 0.05)
time <- sapply(1:n, function(i) {
  hazard <- 0.022 * exp(0.03 * (age[i] - 62)) * (1 + surgery[i] * (6 * exp(-grid / 3) - 0.45))
  min(grid[cumsum(hazard) * 0.05 > rexp(1)], 99)
})
end <- round(runif(n, 36, 60), 2)
d <- data.frame(months = round(pmin(time, end), 2), died = +(time <= end),
                arm = c("medical", "surgery")[surgery + 1], age)
write.csv(d, "tests/r/periods.csv", row.names = FALSE, quote = FALSE)
s <- survSplit(Surv(months, died) ~ ., d, cut = 14.25, episode = "period")
s <- within(s, {early <- (arm == "surgery") * (period == 1); late <- (arm == "surgery") * (period == 2)})
zph <- cox.zph(coxph(Surv(tstart, months, died) ~ early + late + age, s, eps = 1e-11, toler.chol = 1e-13))
write_json(as.list(zph$table[, "p"]), "tests/r/periods.json", digits = NA, auto_unbox = TRUE)
