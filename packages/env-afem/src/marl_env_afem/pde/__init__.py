"""The equations, their loads, and their solvers."""
