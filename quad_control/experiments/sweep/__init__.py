"""Many flights over a grid or a random sample: `file` reads it, `plan` makes jobs, `executors` run them."""
