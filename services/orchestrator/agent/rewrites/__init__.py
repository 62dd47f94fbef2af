"""The cheap way to mend a failed check, for any model: a suspect function is written anew."""
