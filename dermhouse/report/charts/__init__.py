"""Altair panels, each narrow enough for a telephone. None relies on colour alone."""
