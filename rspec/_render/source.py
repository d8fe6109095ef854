from typing import Union

from .._document.document import Document
from .._document.scheduling import Scheduling

Source = Union[Document, Scheduling]
