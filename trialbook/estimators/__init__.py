"""What makes a fitted model a scikit-learn estimator."""
