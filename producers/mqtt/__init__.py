"""Reads a plant's MQTT broker, and publishes its readings by asset."""
