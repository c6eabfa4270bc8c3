"""Several daemons on one PostgreSQL database: its queue, its workers, and the files that follow a site."""
