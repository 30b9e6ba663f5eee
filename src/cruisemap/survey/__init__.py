"""Tables in: read, join, check, aggregate."""
