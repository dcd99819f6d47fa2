from cuda.core import ManagedMemoryResource as Managed
from numpy import allclose as close

from .test_relative import Unused
