"""Formulas: one tree and one table of operations, which are read, differentiated, evaluated and printed."""
