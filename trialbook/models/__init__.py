"""A fitted model, and its saved form."""
