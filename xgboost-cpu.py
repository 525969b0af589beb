"""Tells MLflow that the usual XGBoost meets a model's requirement of `xgboost-cpu`.

A model requires that small build, so that an environment which only serves it stays small. Where
no package of a required name is installed, MLflow asks the module of that name for its version.
Without this one, it would advise installing that build over the XGBoost that trained the model.
"""

from trialbook.versions import library_versions

__version__ = library_versions()["xgboost"]  # importing XGBoost itself takes half a second
