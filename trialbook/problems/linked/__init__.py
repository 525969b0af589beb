"""A plain table with its own target, whose rows get further features from --related tables."""
