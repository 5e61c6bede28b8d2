"""Finding planted secrets in text, and hiding the caller's own. Pure, and without rules."""
