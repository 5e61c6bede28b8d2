"""What runs inside a sandbox: chiefly the sink, which plays the internet and watches files.

Litmus is not installed there, so this package imports only itself, the standard library,
cryptography and h11. Every launch waits for the sink, so it imports little at first.
"""
