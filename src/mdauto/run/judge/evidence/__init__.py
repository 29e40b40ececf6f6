"""Looking the claims of a run's added lines up in what the run could have copied them from.

`gathering` goes through that evidence, `origins` tells the files that may vouch from the automation's own, and
`recording` puts the result in the receipt.
"""
