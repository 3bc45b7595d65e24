"""Lexical link analysis: readings become words, which agents share, and assets are compared with their siblings."""
