"""Mesh files and problem files."""
