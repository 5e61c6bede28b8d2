"""The program that plays the whole internet for a target, and watches its files.

It runs inside either sandbox, where litmus is not installed, so it imports only itself, the
standard library, cryptography, dnslib and h11.
"""
