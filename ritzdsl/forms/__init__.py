"""Problem -> residual and energy forms."""

from ritzdsl.forms.derive import derive_forms
from ritzdsl.forms.describe import describe
from ritzdsl.forms.model import Forms

__all__ = ["Forms", "derive_forms", "describe"]
