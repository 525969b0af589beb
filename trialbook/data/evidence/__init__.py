"""Whether a table's rows are independent: its copies, its groups and its time."""
