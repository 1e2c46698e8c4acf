"""The judges that cost something: a script, or a model."""
