# Competing risks, by survival, on the first 120 rows of models.csv. Writes competing.json.
suppressMessages({library(survival); library(jsonlite)})
d <- read.csv("tests/r/models.csv", na.strings = "")
d$ending <- factor(d$dead * c(1, 2, 1, 3, 1)[(seq_len(nrow(d)) - 1) %% 5 + 1], 0:3)
d <- na.omit(d[1:120, c("time", "ending", "b", "x", "g", "s", "site", "pt")])
d$row <- seq_len(nrow(d)); d$pt <- d$pt / mean(d$pt)
tight <- coxph.control(1e-12, 1e-13, iter.max = 50)
grid <- expand.grid(family = c("cox", "fine_gray"), ties = c("efron", "breslow"), strata = c(FALSE, TRUE),
                    weights = c(FALSE, TRUE), cluster = c(FALSE, TRUE), stringsAsFactors = FALSE)

one <- function(family, ties, strata, weights, cluster) {
  d$w <- if (weights) d$pt else 1; d$unit <- if (cluster) d$site else d$row
  within <- if (strata) "strata(s)"
  if (family == "fine_gray") {
    kept <- c("b", "x", "g", "row", "unit", "I(s)", within)
    long <- finegray(reformulate(kept, quote(Surv(time, ending))), d, etype = "1")
    # Given strata, finegray(weights=) takes the weights of the wrong rows, so they are multiplied in here.
    long$s <- long[["I(s)"]]; long$w <- long$fgwt * d$w[match(long$row, d$row)]
    left <- quote(Surv(fgstart, fgstop, fgstatus))
  } else { long <- d; left <- quote(Surv(time, ending == 1)) }
  m <- coxph(reformulate(c("b", "x", "g", within), left), long, w, ties = ties, cluster = unit, control = tight, model = TRUE)
  by_row <- function(type) rowsum(residuals(m, type, weighted = TRUE), long$row)
  # A survey's units are drawn with replacement.
  units <- length(unique(d$unit)); correction <- if (weights) units / (units - 1) else 1
  variance <- if (family == "cox" && !weights && !cluster) m$naive.var else m$var * correction
  found <- list(estimate = unname(coef(m)), se = sqrt(diag(variance)), martingale = c(by_row("martingale") / d$w),
                dfbeta = by_row("dfbeta")[, 2])
  if (!weights && !strata && !cluster) {
    zph <- cox.zph(m, terms = FALSE)
    found <- c(found, list(zph = unname(zph$table[, "chisq"]), schoenfeld = sort(unname(zph$y[, 2]))))
  }
  if (family == "fine_gray") {
    parts <- survSplit(Surv(fgstart, fgstop, fgstatus) ~ ., long[names(long) != "I(s)"], cut = 5, episode = "period")
    terms <- c("I(b * (period == 1))", "I(b * (period == 2))", "x", "g", within)
    found$periods <- unname(coef(coxph(reformulate(terms, left), parts, w, ties = ties, control = tight))[1:2])
  }
  if (family == "fine_gray" && !strata) {
    found$risk <- 1 - weighted.mean(summary(survfit(m, transform(d, b = 1), se.fit = FALSE), times = 5)$surv, rep_len(d$w, nrow(d)))
  }
  c(list(family = family, ties = ties, strata = strata, weights = weights, cluster = cluster), found)
}

# The cause-specific models together, with everyone given b = 1.
together <- function(weights) {
  m <- coxph(Surv(time, ending) ~ b + x, d, weights, id = row, ties = "breslow", control = tight)
  apply(summary(survfit(m, transform(d, b = 1), se.fit = FALSE), times = c(2, 5, 9))$pstate[, , 2], 1, weighted.mean, weights)
}
write_json(
  list(grid = unname(do.call(Map, c(one, grid))), together = together(rep(1, nrow(d))), weighted = together(d$pt)),
  "tests/r/competing.json", digits = I(10), auto_unbox = TRUE
)
