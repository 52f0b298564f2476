"""One reader a format. Each lists images and raw boxes, and `recognition` chooses among them."""
