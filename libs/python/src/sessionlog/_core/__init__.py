"""The logic of both styles, as coroutines that run on the client's own thread."""
