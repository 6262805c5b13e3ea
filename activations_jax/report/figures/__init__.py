"""The figures of a study's report, a file for each."""
