"""Draws with a known truth, judged by the product's own splits, folds, intervals and tests."""
