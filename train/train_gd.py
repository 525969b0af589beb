"""Train logistic regression by gradient descent, and log it to MLflow."""

from trialbook.cli import Script

script = Script(__doc__)
script.parameter("strategy", "ovr (one-vs-rest), ovo (one-vs-one) or softmax")
script.parameter("lr", "the learning rate")
script.parameter("epochs", "how many steps to take, each on all training rows")
script.parameter("l2", "the penalty on large weights")
script.parameter("class_weight", "none, or balanced to give each class the same total weight")
script.parameter("degree", "add products of the number columns up to this degree")

if __name__ == "__main__":
    script.train("gd")
