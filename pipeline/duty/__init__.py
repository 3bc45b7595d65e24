"""Whether an asset is running, idle, stopped or muted."""
