"""The engines behind the CodePlane tools: `git`, `index`, `mutation`, `refactor`, `testing` and `ledger`."""
