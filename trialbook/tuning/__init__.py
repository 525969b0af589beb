"""The study loop, pruning, the time budget, and where trials run."""
