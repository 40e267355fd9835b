"""MySQL and MariaDB, as external databases. Both are sent the same SQL."""
