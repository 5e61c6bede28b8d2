"""The imports whose package is known for certain.

Anyone can publish a package under the name of somebody else's module. So no other import is
installed, or suggested for installing, by its name alone.
"""

import re

PYTHON_PACKAGE_OF = {
    "PIL": "pillow",
    "attr": "attrs",
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python-headless",
    "dateutil": "python-dateutil",
    "docx": "python-docx",
    "dotenv": "python-dotenv",
    "fitz": "pymupdf",
    "git": "gitpython",
    "github": "pygithub",
    "googleapiclient": "google-api-python-client",
    "jwt": "pyjwt",
    "pkg_resources": "setuptools<81",
    "psycopg2": "psycopg2-binary",
    "pydantic_settings": "pydantic-settings",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
    **{name: name for name in ("aiohttp", "anyio", "boto3", "click", "fastapi", "fastmcp")},
    **{name: name for name in ("httpx", "mcp", "numpy", "pandas", "pydantic", "requests")},
}
NPM_PACKAGE = re.compile(r"@modelcontextprotocol/.+|axios|dotenv|express|fastmcp|node-fetch|zod")
