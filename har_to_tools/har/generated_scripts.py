"""Tells the scripts that a server may have written for the signed-in user from the files of the app's build."""

import re

_STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|`(?:[^`\\]|\\.)*+`"""
_COMMENT = r"//[^\n]*+|/\*.*?\*/"
# Code that only carries data. Quoted keys, as in `App.init({"user": ...})`, show JSON: a minifier drops the quotes.
_CARRIER = r"""JSON\.parse\(|Object\.\w+\(|(?:\(|export default)(?=\s*+\{\s*+")"""
_SETTINGS = re.compile(
    rf"(?:\s|{_COMMENT})*+(?:[(!]\s*function\s*\(\w*\))?+"
    rf"(?:{_STRING}|{_COMMENT}|{_CARRIER}|(?!export|import|=>)[^\"'`(])*+"
    r"(?:(?<=[})])\([\w.]*\)[);\s]*)?",
    re.S,
)


def is_script_file_url(url: str) -> bool:
    """Whether the URL is that of a script file, with at most a version in its query."""
    path, _, query = url.partition("?")
    return path.endswith((".js", ".mjs")) and "&" not in query


def is_settings_script(source: str) -> bool:
    """Whether a script only states values, as `window.settings = {...}` does. A server often fills in such a file."""
    return _SETTINGS.fullmatch(source) is not None
