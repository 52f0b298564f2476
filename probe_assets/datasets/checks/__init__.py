"""What is checked of a listing, of each image and of each box, whatever the format."""
