"""The learned reader: a linear model that scores how much a sentence reads like an attack."""
