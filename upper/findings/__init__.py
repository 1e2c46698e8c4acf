"""Find the faults that no eval catches, and turn each into a test that fails."""
