"""From live streams and recorded files to clean epochs."""
