"""What takes readings and alerts off Kafka."""
