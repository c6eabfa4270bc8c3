"""Multipart batches of HTTP messages."""


def multipart_batch(*messages, boundary="b"):
    """Join HTTP messages. A list of them is a change set."""
    parts = [
        f"Content-Type: multipart/mixed; boundary=c\r\n\r\n{multipart_batch(*message, boundary='c')}"
        if isinstance(message, list)
        else f"Content-Type: application/http\r\nContent-Transfer-Encoding: binary\r\n\r\n{message}\r\n"
        for message in messages
    ]
    return "".join(f"--{boundary}\r\n{part}\r\n" for part in parts) + f"--{boundary}--\r\n"
