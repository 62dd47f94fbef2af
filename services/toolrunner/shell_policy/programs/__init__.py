"""Step 3: what a subcommand's arguments mean to its program. The knowledge is in table.toml."""
