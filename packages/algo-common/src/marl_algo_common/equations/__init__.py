"""Returns, advantages and distributions, as pure functions."""
