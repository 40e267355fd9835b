"""How tools and their results look in a notebook. Imported only when something is displayed."""
