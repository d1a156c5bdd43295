"""What operators, sensors and triggers share: their arguments, and running inside a task."""
