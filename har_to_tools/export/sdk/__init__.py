"""Typed Python and TypeScript clients that need nothing installed.

A generated client is a fixed transport (`python_transport.py` or `transport.ts`), a table of data about the catalog
(`table.py`), and one typed method for each operation. The catalog's text enters a client only as string literals.

The two transports have the same parts in the same order, and follow the runtime in `client/` and `auth/`.
`tests/har_to_tools/export/test_parity.py` checks that all three agree.
"""
