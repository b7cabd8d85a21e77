"""What the data suggest may be wrong with a model, as questions that the user can answer."""
