"""The Confounding page."""
