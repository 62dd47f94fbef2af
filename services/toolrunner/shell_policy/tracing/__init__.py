"""Step 2: from the tree to every subcommand that could run, with its folder and expanded arguments."""
