"""Train ridge regression or an elastic net on a numeric target, and log it to MLflow."""

from trialbook.cli import Script

script = Script(__doc__)
script.parameter("alpha", "the penalty's strength")
script.parameter("l1_ratio", "the penalty, from 0 (ridge) to 1 (lasso)")
script.parameter("max_iter", "the most steps that the solver may take")
script.parameter("degree", "add products of the number columns up to this degree")

if __name__ == "__main__":
    script.train("linear")
