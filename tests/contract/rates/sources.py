import pandas as pd

YEARS = "years"


def joined(source):
    """A server, and a rival on a model's test rows, get rows that are joined already."""
    if isinstance(source, pd.DataFrame):
        return source
    rows = source["policies"].merge(source["regions"], on="region", how="left")
    return rows.drop(columns="region")
