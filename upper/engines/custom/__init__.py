"""A program or HTTP service of the user's own as the engine, as skill-up's `engine.custom` describes it."""
