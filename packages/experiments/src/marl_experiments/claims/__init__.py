"""Studies: sweeps whose runs put stated claims to a test."""
