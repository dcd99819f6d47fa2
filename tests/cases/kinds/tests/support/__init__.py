from . import pools
from .pools import *
from .pools import device_pool as renamed_pool
