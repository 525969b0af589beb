"""Numbers, rounded for a comparison or for a reader."""

import math


def significant(value: float, digits: int = 12) -> float:
    """Without the last digits, which sums in another order would change."""
    return float(f"{value:.{digits}g}")


def shown(value: float, digits: int = 4) -> str:
    """A score or an amount for a reader, whatever its size."""
    size = abs(value)
    if not math.isfinite(value) or size >= 1e15 or 0 < size < 10 ** (1 - digits):
        return f"{value:.{digits - 1}g}"
    decimals = digits if size < 1 else max(digits - len(str(int(size))), 0)
    return f"{value:z,.{decimals}f}"


def short(value: object) -> str:
    """Write a parameter's value, with four digits if it is a decimal number."""
    return f"{value:.4g}" if isinstance(value, float) else str(value)
