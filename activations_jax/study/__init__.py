"""A study: its config, its plan of runs, its work folder and its statistics."""
