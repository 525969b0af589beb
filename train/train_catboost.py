"""Train CatBoost, and log it to MLflow. It needs `pip install catboost`."""

from trialbook.cli import Script

script = Script(__doc__)
script.parameter("eta", "the learning rate")
script.parameter("max_depth", "the splits from a tree's root to each leaf")
script.parameter("rounds", "how many rounds to boost")
script.parameter("class_weight", "none, or balanced to give each class the same total weight")

if __name__ == "__main__":
    script.train("catboost")
