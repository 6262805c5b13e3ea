"""A study: its config, its tuning, its record, its work folder and its statistics."""
