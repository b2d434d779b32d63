"""The analyst's triage window."""
