"""Taint analysis of scripts: code in, effects out. It runs nothing and holds no rule."""
