"""The statistical tests behind every verdict. docs/verdict.md gives their sources."""
