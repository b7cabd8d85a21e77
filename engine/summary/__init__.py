"""Whether the answer holds: the one comparison under other analyses, and the verdict on them."""
