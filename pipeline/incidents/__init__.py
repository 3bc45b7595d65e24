"""From broken relations to one alert for each fault."""
