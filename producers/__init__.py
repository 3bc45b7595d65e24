"""What puts readings on Kafka."""
