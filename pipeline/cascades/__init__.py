"""How incidents spread from asset to asset."""
