"""Errors: estimated from a solution, or measured against a finer one."""
