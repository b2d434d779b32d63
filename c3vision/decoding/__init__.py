"""From epochs to scores."""
