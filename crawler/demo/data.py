"""The demo shop's records. Its customers are invented businesses."""

import random
from typing import Any

Record = dict[str, Any]

_PRODUCTS = (
    ("Oak desk", "furniture", 42900), ("Task chair", "furniture", 18900), ("Book shelf", "furniture", 12500),
    ("Arc lamp", "lighting", 8900), ("Pendant light", "lighting", 6400), ("Reading light", "lighting", 2900),
    ("Wool rug", "textiles", 15900), ("Linen curtain", "textiles", 5400), ("Felt cushion", "textiles", 1900),
)  # fmt: skip
_CUSTOMERS = ("Harbor Cafe", "Juniper Studio", "Maple Hostel", "Quartz Lab", "Willow Books", "Fjord Dental")
ORDER_STATES = ("pending", "paid", "shipped", "cancelled")


def generate_records() -> dict[str, list[Record]]:
    """Generate the records of each collection. They are the same every time."""
    rng = random.Random(7)
    products: list[Record] = [
        {
            "id": number,
            "slug": name.lower().replace(" ", "-"),
            "name": name,
            "category": category,
            "price": price,
            "stock": rng.randint(0, 60),
            "published": number % 4 != 0,
        }
        for number, (name, category, price) in enumerate(_PRODUCTS, 1)
    ]
    customers: list[Record] = [
        {
            "id": number,
            "name": name,
            "email": f"orders@{name.split()[0].lower()}.example",
            "note": None if number % 2 else "Net 30",
        }
        for number, name in enumerate(_CUSTOMERS, 101)
    ]
    orders = []
    for number in range(5001, 5029):
        lines = [
            {"productSlug": product["slug"], "quantity": rng.randint(1, 4), "price": product["price"]}
            for product in rng.sample(products, rng.randint(1, 3))
        ]
        orders.append(
            {
                "id": number,
                "customerId": rng.choice(customers)["id"],
                "state": rng.choice(ORDER_STATES),
                "placedAt": f"2026-11-{number - 5000:02}T{rng.randint(8, 18):02}:30:00Z",
                "lines": lines,
                "total": sum(line["quantity"] * line["price"] for line in lines),
            }
        )
    settings = {"shopName": "Birchwood Supply", "currency": "EUR", "lowStockAt": 10}
    return {"products": products, "customers": customers, "orders": orders, "settings": [settings]}
