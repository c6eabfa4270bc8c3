"""Read HAR files, and the HTTP requests and responses in them."""
