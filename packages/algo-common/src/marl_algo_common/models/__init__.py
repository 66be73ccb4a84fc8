"""A learner's networks: encoders with their heads, critics, and target networks."""
