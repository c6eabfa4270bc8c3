"""Reading HAR files and the HTTP messages in them."""
