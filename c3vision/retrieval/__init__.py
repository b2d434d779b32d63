"""Finding items by words, by example and by concept, after Cooper et al. (2005)."""
