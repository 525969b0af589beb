"""File → Table: reading, column kinds, checks, splits and folds."""
