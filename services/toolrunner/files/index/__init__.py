"""The ranked search over notes and documents, and the index behind it."""
