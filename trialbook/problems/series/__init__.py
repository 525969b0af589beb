"""A set of series: its rows are forecasts from some origin, and its folds are backtests."""
