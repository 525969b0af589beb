"""The terms that the analyst's sections use, and what each means."""

import re

# By name: a pattern that finds the term in a text, and its meaning.
_TERMS = {
    "training rows": ("training rows?", "the rows that the model learned from"),
    "test rows": ("test rows?", "rows that were kept from the model, to score it on"),
    "95% interval": ("95% interval", "how far a score could move on other rows of the same kind"),
    "feature": ("features?", "a column that the model reads, or a number made from one"),
    "family": ("family|families", "a way of learning, such as boosted trees"),
    "trial": ("trials?", "one try of a family, with one setting of its parameters"),
    "parameter": ("parameters?", "a setting of how a family learns"),
    "folds": ("folds?", "parts of the training rows, each of which is predicted from the others"),
    "cross-validated": ("cross-validat\\w+", "scored on training rows held out in turn"),
    "pruned": ("pruned", "stopped early, because it was clearly behind"),
    "blend": ("blend", "a weighted mean of several models"),
    "baseline": ("baseline", "what you get with no model: one answer for all, or a rule of thumb"),
    "tied": ("tied", "shown to be close: the losses differ by less than a tenth"),
    "unclear": ("unclear", "these rows are too few to show either a real gap or a small one"),
    "loss": ("(?<!log )loss(es)?", "the error that a model is fitted to lower"),
    "log loss": (
        "log loss",
        "a score of probabilities that punishes confident mistakes; 0 is best",
    ),
    "RMSE": ("RMSE", "the root of the mean squared error, in which large errors count most"),
    "MAE": ("MAE", "the mean size of an error"),
    "R²": ("R²", "the share of the target's variation that the model accounts for"),
    "ROC AUC": ("ROC AUC", "how often a row of a class is ranked above a row of another"),
    "precision": ("precision", "the share of a class's predictions that are right"),
    "recall": ("recall", "the share of a class's rows that are found"),
    "F1": ("F1", "a mean of precision and recall that is low if either is"),
    "threshold": ("threshold", "the probability from which a class is predicted"),
    "calibrated": ("calibrated", "adjusted so that a stated 80% comes true 80% of the time"),
    "coverage": ("coverage", "the share of rows whose range or shortlist holds the truth"),
    "overfitting": ("overfitting", "learning what is particular to the training rows"),
    "standard deviation": ("standard deviations?", "the usual distance of values from their mean"),
    "standard error": ("standard error", "the usual size of a figure's luck"),
    "epoch": ("epochs?", "one pass over the training rows"),
    "sub-model": ("sub-models?", "a model of two classes inside a model of many"),
    "SHAP": ("SHAP", "a fair share of one prediction for each feature"),
}
_PATTERNS = {
    name: re.compile(rf"(?<!\w)({found})(?!\w)", re.I) for name, (found, _) in _TERMS.items()
}


def terms_in(text: str) -> dict[str, str]:
    """Give the meaning of each term that the text uses."""
    return {name: _TERMS[name][1] for name, pattern in _PATTERNS.items() if pattern.search(text)}
