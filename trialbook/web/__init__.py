"""`app`: one page on which someone with no terminal uses a model."""
