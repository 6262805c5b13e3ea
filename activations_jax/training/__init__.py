"""One step, its compilation over runs and devices, and the loop that feeds it."""
