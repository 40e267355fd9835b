"""How a database is sent values, and how it gives them back."""


class Codec:
    pass
