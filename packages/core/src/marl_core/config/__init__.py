"""From presets, files and options to one checked configuration."""
