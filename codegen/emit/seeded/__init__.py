"""Tests on seeded rows, which need no example in the spec.

`values` gives each column its values, and `rows` makes rows of them for two tenants. `lists`, `targets` and
`statements` choose a body's calls, and seed rows on both sides of its conditions. `ways`, `grants`, `edges` and `goals`
do the same for each part of an access rule. `evaluator` says what each call must then give and leave behind, and
`planning` puts it all together.
"""
