"""What each kind of page says: of a new model, of later rows, and of a promotion."""
