"""Taking over work that is done elsewhere: the jobs of other tools, and what a person does by hand."""
