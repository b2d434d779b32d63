"""Plumbing that knows nothing of EEG or images."""
