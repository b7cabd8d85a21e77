# Writes tests/r/firth.json: Firth's regressions of tests/r/models.csv, which has missing values, and of
# logistf's `sex2` (Foxman et al. 1997) as counts of its distinct rows. Run from the repository's root.
suppressMessages({
  library(logistf); library(jsonlite)
})
d <- read.csv("tests/r/models.csv", na.strings = "", stringsAsFactors = TRUE)
d$quiet <- factor(ifelse(d$yes == 0 & seq_len(nrow(d)) <= 30, "z", as.character(d$s)))
tight <- logistf.control(maxit = 5000, lconv = 1e-10, gconv = 1e-10, xconv = 1e-10)
profiled <- logistpl.control(maxit = 5000, lconv = 1e-10, xconv = 1e-10)

one <- function(formula, rows, data = d[seq_len(rows), ]) {
  data <- droplevels(na.omit(data[all.vars(as.formula(formula))]))
  m <- logistf(as.formula(formula), data, control = tight, plcontrol = profiled)
  list(
    formula = formula, rows = rows, n = m$n, overall = 2 * unname(m$loglik["full"] - m$loglik["null"]),
    table = unname(cbind(coef(m), sqrt(diag(vcov(m))), m$prob, m$ci.lower, m$ci.upper))
  )
}
data(sex2)
write_json(list(
  grid = list(
    one("yes ~ b + x + g", 300), one("yes ~ g * s + log(w)", 300), one("yes ~ b + quiet + x", 300),
    one("yes ~ b * g + x", 30), one("yes ~ b + x", 20)
  ),
  sex2 = c(
    one("case ~ age + oc + vic + vicl + vis + dia", 239, sex2),
    list(counts = aggregate(list(count = rep(1, nrow(sex2))), sex2, sum))
  )
), "tests/r/firth.json", digits = I(11), auto_unbox = TRUE)
