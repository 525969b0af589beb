"""Model families: estimators, preparation, parameters, search spaces and the saved form."""
