"""How much a fit depends on single rows and on small sets of them."""
