rules:
  unpinned-uses:
    config:
      policies:
        # These are pinned by tag, because their releases' commits have not been confirmed in the actions'
        # own repositories. Pin each to its commit once it has been, and delete its line.
        actions/cache/*: ref-pin
        actions/upload-artifact: ref-pin
        pypa/gh-action-pypi-publish: ref-pin
        "*": hash-pin
