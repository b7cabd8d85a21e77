"""Follow-up as observed, without a model: crude curves, the log-rank test and summaries by group."""
