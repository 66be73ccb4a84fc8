"""Base classes that leave a learner only its own equations to write."""
