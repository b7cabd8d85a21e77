# The first split of a tree of counts, and of rates over tiny times. Run from the repository's root.
library(rpart)
d <- read.csv("tests/selection/group-without-events.csv")
first_split <- function(f) {
  nodes <- prune(rpart(f, d, method = "poisson"), cp = 0.5)$frame
  list(rates = nodes$yval, gain = nodes$dev[1] - sum(nodes$dev[-1]))
}
jsonlite::write_json(
  list(counts = first_split(c ~ g + z + x), rates = first_split(cbind(1e-7 * (1 + x), c) ~ g + z + x)),
  "tests/r/rpart.json",
  digits = 12, auto_unbox = TRUE
)
