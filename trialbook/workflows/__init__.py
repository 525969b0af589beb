"""The commands, each written top to bottom as its recipe."""
