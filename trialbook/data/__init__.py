"""Cells → the Table: column kinds, features, splits and folds."""
