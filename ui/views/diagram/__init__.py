"""The causal diagram on the Confounding page."""
