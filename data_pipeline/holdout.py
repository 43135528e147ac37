"""Sets whole articles aside, so that choosing an epoch never looks at what was trained on."""

import hashlib
from collections.abc import Sequence

from data_pipeline.corpus import article_of
from data_pipeline.examples import Example


def hold_out(examples: Sequence[Example], share: float) -> tuple[list[Example], list[Example]]:
    """The examples to train on, and those of `share` of the articles, which may round to none.

    Articles are picked by a hash of their names, so every seed and every order of the file picks the same.
    """
    articles = sorted(
        set(map(article_of, examples)),
        key=lambda name: hashlib.sha256(name.encode(errors="replace")).digest(),
    )
    held = set(articles[: round(share * len(articles))])
    return [e for e in examples if article_of(e) not in held], [e for e in examples if article_of(e) in held]
