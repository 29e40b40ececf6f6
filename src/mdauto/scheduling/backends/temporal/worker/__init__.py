"""What serves the Temporal schedule in a clone: the workflows, their activities, and the polling for both."""
