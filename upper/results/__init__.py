"""What runs and repairs leave behind: the records, and reading and writing them."""
