"""A plain table: each row has its features and its label, and gets one answer."""
