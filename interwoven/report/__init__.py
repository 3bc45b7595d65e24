"""A backtest in pictures: its charts, and one page that holds them."""
