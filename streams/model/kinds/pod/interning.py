"""One object for each distinct content, so that replicas share their Shape and their Identity."""

from collections.abc import Callable
from hashlib import blake2b
from threading import Lock
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

import msgspec

Recipe = TypeVar("Recipe")
Product = TypeVar("Product")

_encode = msgspec.json.Encoder().encode

_MOST_RECENT_RECIPES = 8192  # so that what intake has read is still here when the journal brings it back
_LARGEST_REMEMBERED_RECIPE_BYTES = 8192


class Interner(Generic[Recipe, Product]):
    """Builds products from recipes, on any thread. Equal products are one object for as long as it is in use.

    `build` must read nothing but its recipe, for it is not called again for a recent one.
    """

    def __init__(self, build: Callable[[Recipe], Product]) -> None:
        self._build = build
        self._by_recent_recipe: dict[bytes, Product] = {}
        self._by_content: WeakValueDictionary[bytes, Product] = WeakValueDictionary()
        self._lock = Lock()

    def get(self, recipe: Recipe) -> Product:
        key = _encode(recipe)
        return self._by_recent_recipe.get(key) or self._remember(key, self._build(recipe))

    def _remember(self, recipe_key: bytes, product: Product) -> Product:
        digest = blake2b(_encode(product), digest_size=16).digest()  # far smaller to keep than the content
        with self._lock:
            product = self._by_content.setdefault(digest, product)
        keep_recent(self._by_recent_recipe, recipe_key, product)
        return product


def keep_recent(recent: dict[bytes, Product], recipe_key: bytes, product: Product) -> None:
    if len(recent) >= _MOST_RECENT_RECIPES:
        recent.clear()
    if len(recipe_key) <= _LARGEST_REMEMBERED_RECIPE_BYTES:
        recent[recipe_key] = product
