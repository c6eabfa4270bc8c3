"""Works out the fields of bodies and queries, by following their values back to where they are built."""
