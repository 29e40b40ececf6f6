"""Keeping private text out of what a run commits.

`exposure` notes the private text that a run is shown, and `screening` compares the outcome with it before it lands.
`phrases` says what counts as repeating, and `published` whether a text is still private.
"""
