"""The fleet agent."""
