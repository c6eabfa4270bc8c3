"""Read and write Nexacro's datasets as SSV, XML and JSON. docs/nexacro.md lists the limits of each format."""
