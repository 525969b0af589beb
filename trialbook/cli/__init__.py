"""Flags in, summaries out."""
