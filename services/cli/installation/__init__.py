"""What `gateway install` and `gateway uninstall` are made of."""
