"""Where paths of returns come from."""
