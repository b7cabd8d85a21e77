"""The Interactions page."""
