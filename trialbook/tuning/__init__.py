"""The study loop, prepared folds, pruning, and where trials run."""
