"""Which language a file or a code block is in."""

import re

_BY_NAME = {
    name: language
    for language, names in {
        "python": "py pyw python python3 pth",
        "javascript": "js mjs cjs jsx javascript node nodejs",
        "typescript": "ts mts cts tsx typescript deno bun",
        "shell": "sh bash zsh ksh dash fish command shell console terminal shell-session bashrc "
        "zshrc envrc profile makefile mk justfile dockerfile",
        "other": "ps1 psm1 ps powershell pwsh bat cmd batch vbs rb ruby pl perl php go rs rust lua "
        "java kt cs c cpp swift r applescript scpt osascript groovy",
        "settings": "json jsonc json5 ipynb yaml yml toml",
    }.items()
    for name in names.split()
}
_PYTHON = re.compile(r"^(?:import \w[\w., ]*|from [\w.]+ import .*)$", re.MULTILINE)
_JAVASCRIPT = re.compile(r"\brequire\(['\"]|^(?:const|let) \w+ = ", re.MULTILINE)


def language_named(name: str) -> str | None:
    return _BY_NAME.get(name.lower())


def guessed_language(text: str) -> str | None:
    """For code that does not say what it is."""
    if _PYTHON.search(text):
        return "python"
    return "javascript" if _JAVASCRIPT.search(text) else None


def language_of_file(path: str, text: str) -> str | None:
    """None for a document. A first line of `#!` outranks the name."""
    suffix = path.rpartition("/")[2].rpartition(".")[2]
    if text.startswith("#!") and suffix.lower() != "md":
        words = re.findall(r"[a-z]+", text[:200].partition("\n")[0])
        named = [_BY_NAME[word] for word in words if word in _BY_NAME]
        return named[0] if named else language_named(suffix) or "other"
    return language_named(suffix)
