"""The gate: a local proxy that all of the browser's traffic goes through.

The gate decides on each request before anything is sent. A request with evidence that it reads *passes* to the site.
Any other request is *held*: it is never sent, and the browser gets a mock response. Both kinds are recorded.

Read the modules in this order:

1. The decision: `gate` (the path of one request), `policy` (pass or hold), `sign_in` (the writes that may pass).
2. What the policy is told: `triggers` (who caused a request), `tabs` (each tab's activity), `state` (earlier requests).
3. The transport: `listener` (from the browser), `upstream` (to the site), `relay`, `sockets`, `mocks`.
4. Records that only the gate has: `overlay` (held writes, laid over later reads), `subjects` (a call's kind of record),
   `records` (their shapes), `made_up_ids` and `id_search` (keeping their ids from the site).
5. What is kept: `exchange`, `har_entry`, `har_writer`, `audit`, `tripwire` (a request that passed and then wrote).
"""
