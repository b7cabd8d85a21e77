# Base R's reshape, in both directions. Needs jsonlite.
set.seed(17)
n <- 12
gaps <- function(x) replace(x, sample(n, 2), NA)
grade <- function() gaps(sample(c("mild", "moderate", "severe"), n, TRUE))
wide <- data.frame(
  id = sample(100:199, n), arm = sample(c("drug", "placebo"), n, TRUE), age = gaps(sample(40:80, n)),
  sbp_0 = gaps(round(rnorm(n, 140, 9))), sbp_4 = gaps(round(rnorm(n, 135, 9))),
  sbp_12 = gaps(round(rnorm(n, 130, 9))), pain_0 = grade(), pain_4 = grade(), pain_12 = grade()
)
long <- reshape(wide, direction = "long", idvar = "id", timevar = "time", varying = 4:9, sep = "_")
# Shuffled, and with some visits absent.
ragged <- long[sample(nrow(long), 29), ]
again <- reshape(ragged, direction = "wide", idvar = "id", timevar = "time", v.names = c("sbp", "pain"), sep = "_")
tables <- lapply(list(wide = wide, long = long, ragged = ragged, again = again), as.list)
jsonlite::write_json(tables, "tests/r/reshape.json", na = "null", digits = NA)
