"""What is worked out from any fitted model: contrasts, tests, predictions and the bootstrap."""
