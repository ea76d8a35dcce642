"""What a job leaves behind: the kinds of policy, the file that stores one, and orders."""
