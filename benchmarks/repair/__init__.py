"""The repair benchmark: broken skills, three methods, and hidden cases to judge them on."""
