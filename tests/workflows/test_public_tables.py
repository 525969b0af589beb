import pytest
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import train_test_split

import trialbook


@pytest.mark.parametrize(
    ("file", "target"),
    [
        ("iris.data", "column_5"),
        ("penguins.csv", "species"),
        ("titanic_train.csv", "Survived"),
        ("winequality-red.csv", "quality"),
        ("Raisin_Dataset.xlsx", "Class"),
        ("adult.data.gz", "column_15"),
    ],
)
def test_the_model_repeats_its_test_answers_from_the_raw_file(store, tables, file, target):
    result = trialbook.train(
        "xgboost", tables / file, target=target, split="random", rounds=3, plots=False
    )
    rows = trialbook.predict(result.model_uri, tables / file)

    truth, predicted = (rows[name].astype(str).str.strip() for name in (target, "prediction"))
    _, test = train_test_split(rows.index, test_size=0.3, random_state=42, stratify=truth)
    found = confusion_matrix(truth[test], predicted[test], labels=result.classes)
    assert found.tolist() == result.confusion_matrix
