"""Ruin and recreate: Christiaens and Vanden Berghe's slack induction by string removals (2020)."""
