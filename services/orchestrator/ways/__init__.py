"""Tries a request in several ways, each in a draft, and takes the result on which two of them agree."""
