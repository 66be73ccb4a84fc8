"""Building a run's components, training them, and evaluating policies."""
