"""An analyst's review of a ranking: its state, its record and its exports."""
