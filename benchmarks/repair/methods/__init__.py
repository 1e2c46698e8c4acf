"""The methods that are compared. Each is a function `repair(stage, limits) -> Result`."""
