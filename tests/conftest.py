import os

from hypothesis import settings

os.environ["TRANSPILE_VALIDATE"] = "1"
os.environ["TRANSPILE_DEBUG"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")
