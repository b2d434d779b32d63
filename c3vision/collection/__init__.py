"""Items, their pixels, their features and the graph between them."""
