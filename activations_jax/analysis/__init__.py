"""What can be said of an activation alone: checks, properties, initial scales and XOR."""
