"""One self-contained page about a session."""
