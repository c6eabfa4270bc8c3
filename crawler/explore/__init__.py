"""Chooses what to click next, and clicks it.

`explorer` runs one `worker` for each tab. A worker takes an `action` from the `frontier`, performs it through its
`navigator`, and gives the resulting page to the `planner`, which adds new actions to the frontier.
`recheck` and `discovery` run after the clicking has ended.
"""
