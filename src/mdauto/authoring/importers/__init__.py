"""`auto import` and `auto suggest`: making automations of other tools' jobs, and of work that is done by hand."""
