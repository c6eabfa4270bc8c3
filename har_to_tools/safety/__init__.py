"""Does a request only read? The one answer, for the gate, for probes, for the catalog and for calls.

A request gets a `Grade` from what it shows of itself, and a `Cause` from who sent it. The less a cause is
trusted, the better the grade must be. In reading order:

verdict     grades, causes, and which grade each cause needs
controls    the cause, from a link's or a control's place and markup; `labels` reads its text
requests    the grade of a request: by `gets`, `posts` or `calls`, made worse by `signs` and `statements`
messages    the same for a socket
operations  the effect of an operation in the catalog
tools       whether a call of a read tool still reads

`addresses`, `arguments` and `words` take a request apart for all of these.
"""
