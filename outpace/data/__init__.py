"""Return histories: reading them, checking them and choosing part of one."""
