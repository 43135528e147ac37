"""Sets whole articles aside, so that choosing an epoch never looks at what was trained on."""

import hashlib
from collections.abc import Iterable

from data_pipeline.examples import Example


def article_of(example: Example) -> bytes:
    """What examples share if they come from one document. With no title, each context is an article."""
    return hashlib.sha256((example.title or example.context).encode(errors="replace")).digest()


def held_out_articles(examples: Iterable[Example], share: float) -> set[bytes]:
    """That share of the articles, which may round to none. Any seed or order of the file picks the same."""
    articles = sorted(set(map(article_of, examples)))
    return set(articles[: round(share * len(articles))])
