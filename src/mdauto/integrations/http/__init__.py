"""What is sent out: notifications, and the `http` action, which is kept away from private addresses."""
