"""A made-up shop: its orders, its customers as they are today, its products and its tickets."""

import numpy as np
import pandas as pd

START = pd.Timestamp("2022-01-01")


def shop(
    seed: int, customers: int = 2000, days: int = 900, visits: float = 0.03, season: float = 0.0
) -> dict[str, pd.DataFrame]:
    """Each customer orders at a rate of their own, until they leave. Some complain before that.

    `visits` is the mean number of orders a day, and `season` the size of a yearly swing in it.
    """
    random = np.random.default_rng(seed)
    plan = random.choice(["basic", "plus"], customers)
    joined = random.uniform(-days / 2, days, customers)
    left = joined.clip(0) + random.exponential(np.where(plan == "basic", 350, 800))
    begin = joined.clip(0)
    stay = (left.clip(max=days) - begin).clip(0)
    counts = random.poisson(random.gamma(1.5, visits / 1.5, customers) * (1 + season) * stay)
    whose = np.repeat(np.arange(customers), counts)
    when = begin[whose] + random.random(len(whose)) * stay[whose]
    is_kept = random.random(len(when)) < (1 + season * np.sin(when / 365 * 2 * np.pi)) / (
        1 + season
    )
    order = np.argsort(when[is_kept])
    whose = whose[is_kept][order]
    when = when[is_kept][order]
    usual_amount = random.lognormal(3.5, 0.5, customers)
    orders = pd.DataFrame(
        {
            "customer": whose + 1,
            "date": _dates(when),
            "product_id": random.integers(1, 31, len(when)),
            "channel": random.choice(["web", "store"], len(when)),
            "amount": (usual_amount[whose] * random.gamma(4, 0.25, len(when))).round(2),
        }
    )

    complains = np.flatnonzero(random.random(customers) < 0.6)
    asks = random.integers(0, customers, customers)
    who = np.concatenate([complains, asks])
    days_in = np.concatenate(
        [
            left[complains] - random.uniform(0, 45, len(complains)),
            random.uniform(0, days, len(asks)),
        ]
    )
    topic = np.repeat(["complaint", "question"], [len(complains), len(asks)])
    tickets = pd.DataFrame({"customer_id": who + 1, "opened": _dates(days_in), "topic": topic})
    is_seen = (begin[who] < days_in) & (days_in < days) & np.isin(who, whose)
    tickets = tickets[is_seen].sort_values("opened", ignore_index=True)

    by_customer = orders.groupby("customer")
    today = pd.DataFrame(
        {
            "id": np.arange(customers) + 1,
            "plan": plan,
            "region": random.choice(["north", "south", "east"], customers),
            "signup": _dates(joined),
            "is_active": left > days,
        }
    ).set_index("id")
    today = today.assign(last_order=by_customer["date"].max(), spent=by_customer["amount"].sum())
    products = pd.DataFrame(
        {"product_id": range(1, 31), "category": random.choice(["food", "toys", "tools"], 30)}
    )
    today = today.dropna().round({"spent": 2}).reset_index()
    return {"orders": orders, "customers": today, "products": products, "tickets": tickets}


def _dates(days: np.ndarray) -> pd.DatetimeIndex:
    return START + pd.to_timedelta(np.floor(days), "D")
