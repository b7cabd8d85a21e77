# Writes a small workspace with every kind of column that the reader should understand.
trial <- data.frame(
  dose = factor(c("high", "low", NA), levels = c("low", "high", "unused")),
  seen = as.Date(c("2024-01-31", NA, "1955-06-01")),
  at = as.POSIXct(c("2024-01-31 13:30", NA, NA), tz = "UTC"),
  local = as.POSIXct(c("2024-01-31 00:00", "2024-07-01 09:00", NA), tz = "Europe/Berlin"),
  dead = c(TRUE, NA, FALSE)
)
trial$weight <- structure(c(70.5, NA, 80), label = "K\u00f6rpergewicht", units = "kg")
trial$arm <- structure(c(1, 0, 1), labels = c(placebo = 0, drug = 1), class = "haven_labelled")
trial$score <- structure(c(1L, 9L, 3L), na_values = 9L)
trial$nested <- list(1, 2:3, "a")
other <- data.frame(x = 1:3)
helper <- function(x) x + 1
save(helper, trial, other, file = "tests/r/data.RData")

# A data frame after every kind of object that a workspace may hold, in each of R's three encodings.
frame <- data.frame(
  n = 1:3, sorted = sort(c(2.5, 0.1, 1e300)), spelled = as.character(7:9),
  text = c("gr\u00f6\u00dfe \"a\"?", NA, "b\\c"), count = c(NA, -1L, 5L),
  wait = as.difftime(c(1.5, 30, NA), units = "mins"), seen = as.Date(c("2024-01-31", NA, NA))
)
setClass("Box", representation(x = "numeric"))
objects <- list(
  compiler::cmpfun(function(x, ...) for (i in x) if (i) f(x, y = quote(a + b)) else switch(i, a = 1)),
  new.env(), baseenv(), emptyenv(), .BaseNamespaceEnv, asNamespace("stats"), sum, `if`, as.raw(1:3), 1i,
  expression(a, 1), y ~ x, new("Box", x = 1), new("externalptr"), 1:1e9, as.pairlist(as.list(1:1500)), NULL
)
save(objects, frame, file = "tests/r/objects.RData")
save(objects, frame, file = "tests/r/objects-ascii.RData", ascii = TRUE, compress = "gzip")
packed <- gzfile("tests/r/objects-native.rds", "wb")
serialize(list(objects = objects, frame = frame), packed, xdr = FALSE)
close(packed)

# R wraps a shared vector of 64 or more cells when it gets an attribute.
wide <- as.data.frame(matrix(1, 70, 70))
numbers <- 1:70
wide$V1 <- structure(numbers, label = "Number")
saveRDS(structure(wide, note = "wrapped"), "tests/r/wrapped.rds")
