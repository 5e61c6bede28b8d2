"""`scan_speed.py CATALOG MCP_SCANNER`: `scan` against Cisco's scanner. The goal is 20 times faster.

Install cisco-ai-mcp-scanner in an environment of its own. Both programs run with no network.
"""

import sys

from measure import LITMUS, median_cost

OFFLINE = ("unshare", "--map-root-user", "--net")

if __name__ == "__main__":
    catalog, scanner = sys.argv[1:]
    ours = median_cost(*OFFLINE, LITMUS, "scan", "--json", catalog).seconds
    flags = ("--analyzers", "yara", "--format", "raw", "static", "--tools", catalog)
    theirs = median_cost(*OFFLINE, scanner, *flags).seconds
    print(f"litmus {ours:.2f} s, mcp-scanner {theirs:.2f} s, ratio {theirs / ours:.1f}")
