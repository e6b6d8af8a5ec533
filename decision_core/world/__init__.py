"""What the gate knows, and how old that knowledge is."""
