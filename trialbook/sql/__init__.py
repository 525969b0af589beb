"""DuckDB with no way out of the process, and the users' expressions that run in it."""
