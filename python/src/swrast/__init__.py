"""A Vulkan driver that needs no GPU. Importing this package changes nothing; `activate()` selects the driver."""

from swrast._activation import activate
from swrast._error import Error
from swrast._files import executable, manifest

__all__ = ["Error", "activate", "executable", "manifest"]
