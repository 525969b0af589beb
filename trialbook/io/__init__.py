"""Files → cells, and answers → files."""
