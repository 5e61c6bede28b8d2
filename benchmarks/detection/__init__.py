"""Labelled cases of texts, skills and servers, and how litmus is scored on them."""
