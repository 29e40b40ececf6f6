"""`wiki-health`: a page that lists what needs repair in the wiki."""
