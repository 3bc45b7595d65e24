"""In which conditions something happens: self-organising maps, regimes and threshold rules."""
