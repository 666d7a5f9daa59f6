"""The report's size, and the processor time that writing it takes: python benchmarks/report.py"""

import time

from captures import capture

import clearfringe as cf
from clearfringe.report import render_page, summarise

print("| Capture | MB | Seconds |\n| --- | --: | --: |")
for height, width in ((480, 640), (964, 1292), (2048, 2448)):
    frames = capture(4, (height, width))
    result = cf.measure(frames)
    summary, seconds = summarise(result, {}), []
    for _ in range(3):
        start = time.process_time()
        page = render_page("part", frames[0], result, summary)
        seconds.append(time.process_time() - start)
    print(f"| {width} × {height} | {len(page.encode()) / 1e6:.1f} | {min(seconds):.2f} |")
