"""The data sets that have a name. Their splits stay as they were published."""
