"""trialbook's models as scikit-learn estimators."""
