"""Importing this makes polyloom answer to `import islpy`."""

import sys

import polyloom

sys.modules["islpy"] = polyloom
sys.modules["islpy.version"] = polyloom.version
