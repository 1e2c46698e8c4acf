"""upper against three other methods, on ten intents of Banking77 that are easy to confuse."""
