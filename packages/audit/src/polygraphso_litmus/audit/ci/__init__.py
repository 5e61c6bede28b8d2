"""The build gate: which targets, their grades, waivers and what GitHub is told."""
