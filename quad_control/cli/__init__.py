"""The `quad` command: one file per subcommand."""
