"""The image network's latency, as the dual-domain paper times its own: python benchmarks/network.py [cuda]"""

import sys

import numpy as np
from timing import best_seconds

from clearfringe.denoising import Kind, load_model
from clearfringe.denoising.model import Ensemble

device = sys.argv[1] if len(sys.argv) > 1 else "cpu"
model = load_model(Kind.IMAGE, device=device)
planes = np.random.default_rng(0).random((Kind.IMAGE.inputs, 256, 256), np.float32)
ensemble = Ensemble([model] * 3, views=8)
single, all_views = 1e3 * best_seconds(lambda: model(planes), lambda: ensemble(planes), rounds=30)
print(f"256 x 256 on {device}, transfers included: {single:.2f} ms for one pass, {all_views:.0f} ms for 24")
