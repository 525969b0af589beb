"""The one way from a plan to a fitted model, which every command and estimator takes."""
