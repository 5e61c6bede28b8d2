"""Comparing versions of runtimes and packages, whichever ecosystem wrote them."""

import re


def version_numbers(version: str) -> list[int]:
    """Enough of an order to compare releases: `v20.1.0-rc` gives [20, 1, 0]."""
    match = re.match(r"v?(\d{1,18}(?:\.\d{1,18})*)", version)
    return [int(number) for number in match[1].split(".")] if match else []
