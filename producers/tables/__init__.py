"""Tables, whether from files or from pandas, to the readings of each asset in time order."""
