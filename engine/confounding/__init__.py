"""Confounding: change in estimate, marginal estimates, overlap and unmeasured confounding."""
