"""Results → MLflow, and back."""
