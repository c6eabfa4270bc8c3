"""The write policy: does a request only read? The gate, probes, the catalog and tool calls all ask this package.

A request gets a `Grade` from its own content, and a `Cause` from what sent it. It passes if its grade is good enough
for its cause: the less the cause is trusted, the better the grade must be. Read the modules in this order:

verdict          grades, causes, and the grade that each cause needs
classify         the grade of an HTTP request. It chooses one of the next three, then applies the write evidence
  gets           a GET
  posts          a POST that is named by its URL
  calls          a call that has a name of its own, such as an RPC
write_evidence   headers and arguments that show a write, whatever the request is named
  statements     SQL and other query languages in an argument
messages         the grade of a WebSocket message
controls         the cause, from the position and the markup of a link or a control
  labels         what its text means
operations       the effect of an operation in the catalog: read, write or unknown
tools            whether a call of a read tool still reads with the caller's arguments

Three modules take a request apart for the others: `urls` (path segments), `arguments` (the role of each argument) and
`names` (whether a name is a read verb, a noun or a write verb).
"""
