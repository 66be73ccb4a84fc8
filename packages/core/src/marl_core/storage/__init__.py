"""What a run writes to disk, and how earlier formats are read."""
