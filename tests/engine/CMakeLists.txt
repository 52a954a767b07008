# The engine, driven directly and through scenarios.
