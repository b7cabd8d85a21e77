"""The Mediation page."""
