"""Mediation: the three steps, the proportion explained, and natural direct and indirect effects."""
