"""Figures, tables and the page. A study's are made from its result files alone."""
