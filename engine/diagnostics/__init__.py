"""Checking the model: residuals, a verdict on each assumption, and remedies."""
