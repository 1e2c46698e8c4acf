"""Turn a file of any common kind into text and pictures that a model or a person can read."""

from upper.documents.model import Document, Picture
from upper.documents.read import read_document

__all__ = ["Document", "Picture", "read_document"]
