"""Shows blocks of images and sends their markers, from a process of its own."""
