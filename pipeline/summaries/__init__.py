"""What workers tell the fleet agent: low-rate statuses and means."""
