"""What runs beside the requests: waking the workers, and housekeeping."""
