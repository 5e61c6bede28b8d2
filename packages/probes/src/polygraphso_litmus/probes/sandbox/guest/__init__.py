"""What runs inside a sandbox: chiefly the supervisor, with its fake network and file watcher.

Litmus is not installed there, so this package imports only itself, the standard library,
cryptography and h11. Every launch waits for it, so it imports little at first.
"""
