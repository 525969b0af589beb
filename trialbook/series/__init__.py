"""Time series: their steps, their history, and the rows and backtests that are made of them."""
