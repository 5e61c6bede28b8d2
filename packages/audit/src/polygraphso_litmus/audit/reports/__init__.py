"""SARIF and HTML reports of grades and scans."""
