"""The figures of MySQL and MariaDB. Each module runs the first server on PATH."""
