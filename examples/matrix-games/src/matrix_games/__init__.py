"""One-step matrix games."""
