"""Messages to one flat batch of rows, with what cannot be used refused."""
