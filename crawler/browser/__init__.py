"""Runs Chromium behind the gate.

`session` starts the browser, and `window` is one tab of it. `base` is the interface that the two drivers implement.
Scanning, clicking and filling in forms are done by the page scripts in `scripts/`.
"""
