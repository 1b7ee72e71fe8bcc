"""Many flights over a grid or a random sample.

`file` reads a sweep, `entries` checks its flights, `plan` makes `jobs` of them, `executors` run those,
`journal` keeps the outcomes, and `summary` presents them.
"""
