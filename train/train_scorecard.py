"""Train a scorecard, whose few bins have points that add up, and log it to MLflow."""

from trialbook.cli import Script

script = Script(__doc__)
script.parameter("max_bins", "the most bins that a column has, beside the one for gaps")
script.parameter("bin_penalty", "how much a further bin must gain")
script.parameter("smoothing", "above 1, neighbouring bins' points lie closer together")
script.parameter("class_weight", "none, or balanced")

if __name__ == "__main__":
    script.train("scorecard")
