"""What components promise each other: the protocols, the tables that they pass, and errors."""
