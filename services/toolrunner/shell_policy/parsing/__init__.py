"""Step 1: from shell text to a tree."""
