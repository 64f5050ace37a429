"""Points the SDKs at loopback, so that this example can never reach a provider. Your own tests need none of this."""

import os

from tests.support.loopback import BASE_URLS

for name, url in BASE_URLS.items():
    os.environ.setdefault(name, url)
