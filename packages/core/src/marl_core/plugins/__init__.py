"""Finding components by name, and giving them their settings."""
