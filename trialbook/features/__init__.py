"""Typed columns → matrices, by one encoder for each kind of column."""
