"""The made-up tables that the simulations use too."""

from benchmarks.simulations.churn import customers, houses

__all__ = ["customers", "houses"]
