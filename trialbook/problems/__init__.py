"""The kinds of problem, each in a folder of its own. `interface.py` says what one provides."""
