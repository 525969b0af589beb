"""Train LightGBM, and log it to MLflow. Its further parameters work as --NAME VALUE."""

from trialbook.cli import Script

script = Script(__doc__)
script.parameter("eta", "the learning rate")
script.parameter("num_leaves", "the most leaves of a tree")
script.parameter("rounds", "how many rounds to boost")
script.parameter("class_weight", "none, or balanced to give each class the same total weight")

if __name__ == "__main__":
    script.train("lightgbm")
