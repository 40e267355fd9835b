"""Put a spec's `evals` to a model, on a throwaway database and stand-in APIs, and grade what the model does."""

import threading

# Held while an eval runs. It redirects the whole process's calls, so others must wait for it.
under_way = threading.Lock()
