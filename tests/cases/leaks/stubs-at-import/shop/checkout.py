import csv
import wave
import zlib

from shop import mail

from .payments import charge
