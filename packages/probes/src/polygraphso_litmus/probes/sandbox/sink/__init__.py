"""The program that plays the whole internet for a target, and watches its files.

It runs inside either sandbox, where litmus is not installed, so it imports only itself, the
standard library, cryptography and h11. Every launch waits for it, so it imports little at first.
"""
