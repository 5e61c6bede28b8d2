"""The engine of `audit` and `ci`: which targets, their grades, waivers and what to do next."""
