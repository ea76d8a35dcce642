"""The processes that take jobs from the store and run them."""
