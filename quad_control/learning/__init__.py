"""Policy search: the algorithms, what they learn, and what a policy is scored on."""
