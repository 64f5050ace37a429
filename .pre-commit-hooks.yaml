- id: wiretest-check
  name: wiretest check
  description: Find what a provider would refuse or ignore in recorded model traffic.
  # A commit can touch only files that look like recordings and are not, which must not block it.
  entry: wiretest check --allow-empty
  language: python
  files: (?i)\.(ya?ml|json|har|toml)(\.gz)?$
