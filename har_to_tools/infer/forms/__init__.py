"""What the app's forms and filters say about arguments.

`ties` finds the argument that each field filled, while the recording is read. `keywords` then describes the arguments.
"""
