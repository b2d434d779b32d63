"""Plumbing: errors, files, tables, threads and processes."""
