"""What a model relies on, where it fails, and whether its rows have changed."""
