"""Documents to text, and text to documents. A stranger may have made one, so a confined child does the work.

`texts`, `writing` and `converter` run in the toolrunner. `child` is the program, and imports the rest.
"""
