"""The short cut of a tick that has nothing to do.

A full tick records what it reads (`inputs`). If it then does nothing, it leaves a note of that (`note`). While all of
it is unchanged, and the next moment that matters has not come, the same command line would do nothing again, and ends
before the rest of the package is imported.
"""
