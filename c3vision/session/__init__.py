"""Running, recording and replaying sittings."""
