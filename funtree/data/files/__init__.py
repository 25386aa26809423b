"""From a file's bytes to named columns."""

from funtree.data.files.opening import File, content, file_name
from funtree.data.files.workbook import spelt

__all__ = ["File", "content", "file_name", "spelt"]
