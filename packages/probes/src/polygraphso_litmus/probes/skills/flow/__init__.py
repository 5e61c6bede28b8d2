"""Following data through scripts, from where it is read to where it has an effect."""
