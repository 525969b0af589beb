"""Train a small neural net, and log it to MLflow."""

from trialbook.cli import Script

script = Script(__doc__)
script.parameter("width", "the units in each hidden layer")
script.parameter("depth", "the number of hidden layers")
script.parameter("lr", "the learning rate")
script.parameter("dropout", "the share of units that are left out of each step")
script.parameter("weight_decay", "how strongly each step shrinks the weights")
script.parameter("epochs", "how many times to go through the training rows")
script.parameter("class_weight", "none, or balanced to give each class the same total weight")

if __name__ == "__main__":
    script.train("mlp")
