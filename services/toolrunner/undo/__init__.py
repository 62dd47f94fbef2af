"""Views of the journal: what a call or a turn changed, how to take it back, and what keeping it costs."""
