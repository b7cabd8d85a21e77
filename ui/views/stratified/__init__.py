"""The stratified analysis on the Confounding page."""
