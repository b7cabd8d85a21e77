# Follow-up split where an exposure begins. Needs survival and jsonlite. The data are survival::jasa, the
# Stanford heart transplant study (Crowley and Hu 1977).
library(survival); library(jsonlite)
d <- jasa[c("birth.dt", "accept.dt", "tx.date", "fu.date", "fustat", "surgery", "age", "futime", "wait.time", "transplant", "mismatch")]
write.csv(transform(d, age = round(age, 2)), "tests/r/splitting.csv", row.names = FALSE, na = "")
d <- transform(read.csv("tests/r/splitting.csv"), id = seq_len(nrow(d)), futime = pmax(futime, 0.5))
long <- tmerge(d[c("id", "age", "surgery")], d, id = id, death = event(futime, fustat), transplant = tdc(wait.time))
model <- coxph(Surv(tstart, tstop, death) ~ transplant + age + surgery, long)
write_json(list(rows = long[c("id", "tstart", "tstop", "death", "transplant")], estimate = unname(coef(model)),
                std_error = unname(sqrt(diag(vcov(model))))),
           "tests/r/splitting.json", digits = 10, dataframe = "columns")
