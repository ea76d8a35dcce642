"""The routes, one module a resource. They hold no logic of their own."""
