"""Streamlit puts the folder of its script on the path, so nothing else is here."""
