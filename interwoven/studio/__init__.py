"""The browser GUI. It only gathers choices and shows results: the work is done by `api` and `report`."""
