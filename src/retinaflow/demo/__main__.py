"""`python -m retinaflow.demo CONFIG` writes the generated eyes that the demo's config refers to."""

import sys
from pathlib import Path

from retinaflow.demo.writing import write_demo_eyes

write_demo_eyes(Path(sys.argv[1]))
