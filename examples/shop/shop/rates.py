def exchange_rate():
    """The day's exchange rate. A real shop would ask its bank."""
    return 1
