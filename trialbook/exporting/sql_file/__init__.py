"""A described model as one SELECT, in the SQL that SQLite, DuckDB and PostgreSQL share."""
