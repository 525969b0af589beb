"""The effect of a treatment on each row, and whom it pays to treat."""
