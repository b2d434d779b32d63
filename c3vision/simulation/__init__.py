"""Stands in for a viewer, an amplifier and a data set."""
