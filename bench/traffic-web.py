#!/usr/bin/env python3
"""Copies the sample web to DIR, and gives each site five articles for `traffic record --pages 5`.

An article is its site's first page with more text and some pictures, of sizes that all sites draw
from alike. So only a site's frame and its third parties tell whose article it is.
"""

import pathlib
import random
import shutil
import sys

ARTICLES = 5

web = pathlib.Path(sys.argv[1])
shutil.copytree(pathlib.Path(__file__).parent.parent / "tests" / "sample-web", web)
draw = random.Random(1)
for index in sorted(web.glob("*/index.html")):
    frame = index.read_text()
    for article in range(ARTICLES):
        body = "<p>" + "Words to read. " * draw.randrange(100, 2000)
        for picture in range(draw.randrange(5)):
            name = f"picture-{article}-{picture}.svg"
            padding = " " * draw.randrange(2_000, 60_000)
            (index.parent / name).write_text(f'<svg xmlns="http://www.w3.org/2000/svg">{padding}</svg>')
            body += f'<img src="{name}" alt="">'
        (index.parent / f"article-{article}.html").write_text(frame + body)
    index.write_text(frame + "".join(f'<a href="article-{n}.html">Article {n}</a> ' for n in range(ARTICLES)))
