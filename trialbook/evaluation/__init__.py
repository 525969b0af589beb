"""Metrics, intervals, paired comparison and explanations."""
