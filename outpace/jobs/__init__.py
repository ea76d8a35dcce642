"""The kinds of job, and running one. The library call and the workers both come through here."""
