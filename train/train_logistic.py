"""Train scikit-learn's logistic regression, and log it to MLflow."""

from trialbook.cli import Script

script = Script(__doc__)
script.parameter("strategy", "softmax, ovr (one-vs-rest) or ovo (one-vs-one)")
script.parameter("C", "the inverse of the penalty's strength")
script.parameter("l1_ratio", "the penalty, from 0 (L2) to 1 (L1)")
script.parameter("solver", "one of scikit-learn's, or auto to choose by the table's shape")
script.parameter("max_iter", "the most steps that the solver may take")
script.parameter("class_weight", "none, or balanced to give each class the same total weight")
script.parameter("degree", "add products of the number columns up to this degree")

if __name__ == "__main__":
    script.train("logistic")
