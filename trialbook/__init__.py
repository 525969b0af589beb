"""An experiment-tracking workbench for tabular classification."""

__version__ = "0.1.0"
