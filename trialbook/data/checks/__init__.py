"""Warnings about a table and its split."""
