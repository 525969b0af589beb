"""The dataset, its prepared folds, cross-validation and the final fit."""
