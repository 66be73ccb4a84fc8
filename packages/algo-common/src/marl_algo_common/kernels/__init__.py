"""Layers compiled by numba, which is slow to import, so only their first use imports them.

numba's cache notices changes only within a function's own file. After editing one that others
call, delete this folder's `__pycache__`.
"""
